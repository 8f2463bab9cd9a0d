/// All that an operator's host code has declared, once its library is loaded.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>

#include "jumar/op/definition.h"

namespace jumar::op {

struct Parameter {
  std::string name;
  std::optional<ops::Option> option;
  std::vector<ge::DataType> types;
  std::vector<ge::Format> formats;
  bool any_type = false;  ///< `types` is a set, not an entry for each signature.
  bool any_format = false;
  bool is_read_on_host = false;
  bool is_scalar = false;
  bool is_scalar_list = false;
  bool is_shaped_by_kernel = false;
  std::optional<double> initial_value;
  std::string type_from;  ///< The input that it follows in each respect, if any.
  std::string format_from;
  std::string shape_from;
};

struct Attribute {
  std::string name;
  const char* type = "int";
  bool is_required = true;
  std::string fallback = "null";  ///< As JSON.
};

struct Config {
  std::deque<Parameter> inputs;  // handles point into these
  std::deque<Parameter> outputs;
  std::map<std::string, std::string> settings;
};

struct Definition {
  std::string name;
  Place place{};
  Config common;
  std::deque<Attribute> attributes;
  std::map<std::string, Config> configs;  ///< By chip family.
  bool launches_when_empty = false;
};

struct Callbacks {
  InferShapeFunction infer_shape = nullptr;
  InferDataTypeFunction infer_type = nullptr;
  TilingFunction tiling = nullptr;
  TilingParseFunction tiling_parse = nullptr;
  void* (*make_compile_info)() = nullptr;
  size_t tiling_capacity = 0;
  std::set<int32_t> inputs_read;
  Place shape_place{};  ///< Where each was registered, unless that was in the OpDef.
  Place tiling_place{};
};

struct TilingStruct {
  struct Field {
    std::string type;
    std::string name;
    size_t count;
    bool is_struct;
  };
  std::string name;
  std::string file;
  std::vector<Field> fields;
};

struct Registry {
  std::vector<const Definition*> definitions;
  std::map<std::string, Callbacks> callbacks;
  std::vector<TilingStruct> structs;                 ///< Each after those that it holds.
  std::map<std::string, std::string> struct_by_key;  ///< As REGISTER_TILING_DATA_CLASS names them.
  size_t largest_struct_bytes = 0;
};

Registry& registry();

}  // namespace jumar::op
