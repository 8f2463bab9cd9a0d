/// How an operator declares its parameters and registers its callbacks.
#pragma once

// A header that tiling and kernel share may include this one. The kernel has macros under the names of its enums.
#ifndef TILING_KEY_VAR

#include "jumar/op/contexts.h"

namespace jumar::op {

struct Parameter;
struct Attribute;
struct Config;
struct Definition;
struct Callbacks;

/// A braced list or a vector. A parameter of type std::vector would be instantiated again in every source file.
template <typename T>
struct List {
  List(std::initializer_list<T> list) : items(list.begin()), count(list.size()) {}
  List(const std::vector<T>& list) : items(list.data()), count(list.size()) {}

  const T* items;
  size_t count;
};

using InferShapeFunction = ge::graphStatus (*)(gert::InferShapeContext*);
using InferShapeRangeFunction = ge::graphStatus (*)(gert::InferShapeRangeContext*);
using InferDataTypeFunction = ge::graphStatus (*)(gert::InferDataTypeContext*);
using TilingFunction = ge::graphStatus (*)(gert::TilingContext*);
using TilingParseFunction = ge::graphStatus (*)(gert::TilingParseContext*);

/// Where a macro was used.
struct Place {
  const char* file;
  int line;
};

}  // namespace jumar::op

#define JUMAR_PLACE (::jumar::op::Place{__FILE__, __LINE__})
#define JUMAR_PASTE_(left, right) left##right
#define JUMAR_PASTE(left, right) JUMAR_PASTE_(left, right)
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
/// A setter that concerns only graph mode or the vendor's code generators.
#define JUMAR_INERT(Class, name) \
  template <typename... Values>  \
  Class& name(Values&&...) {     \
    return *this;                \
  }
// NOLINTEND(bugprone-macro-parentheses)

namespace gert {

enum class TilingPlacement { TILING_ON_HOST, TILING_ON_AICPU };

class OpImplRegisterV2 {
 public:
  using InferShapeKernelFunc = jumar::op::InferShapeFunction;
  using InferDataTypeKernelFunc = jumar::op::InferDataTypeFunction;
  using TilingKernelFunc = jumar::op::TilingFunction;
  using TilingParseFunc = jumar::op::TilingParseFunction;

  OpImplRegisterV2(const char* name, jumar::op::Place place);

  OpImplRegisterV2& InferShape(InferShapeKernelFunc function);
  OpImplRegisterV2& InferDataType(InferDataTypeKernelFunc function);
  OpImplRegisterV2& InferOutDataTypeSameWithFirstInput();
  OpImplRegisterV2& Tiling(TilingKernelFunc function, size_t capacity = 0);
  template <typename CompileInfo>
  OpImplRegisterV2& TilingParse(TilingParseFunc function) {
    return tiling_parse(function, []() -> void* { return new CompileInfo(); });
  }
  OpImplRegisterV2& InputsDataDependency(std::initializer_list<int32_t> inputs);
  OpImplRegisterV2& TilingInputsDataDependency(std::initializer_list<int32_t> inputs,
                                               std::initializer_list<TilingPlacement> placements = {});
  OpImplRegisterV2& OutputShapeDependOnCompute(std::initializer_list<int32_t>) { return *this; }
  OpImplRegisterV2& HostInputs(std::initializer_list<int32_t>) { return *this; }
  JUMAR_INERT(OpImplRegisterV2, InferShapeRange)
  JUMAR_INERT(OpImplRegisterV2, GenSimplifiedKey)

 private:
  OpImplRegisterV2& tiling_parse(TilingParseFunc function, void* (*make_compile_info)());

  jumar::op::Callbacks* callbacks_;
  jumar::op::Place place_;
};

}  // namespace gert

#define IMPL_OP(name) \
  static gert::OpImplRegisterV2 JUMAR_PASTE(jumar_callbacks_, __COUNTER__) = gert::OpImplRegisterV2(#name, JUMAR_PLACE)
#define IMPL_OP_INFERSHAPE(name) IMPL_OP(name)
#define IMPL_OP_OPTILING(name) IMPL_OP(name)

namespace ops {

enum Option { IGNORE, OPTIONAL, REQUIRED, DYNAMIC, VIRTUAL };
enum class DependScope { ALL, TILING };
enum class FollowType { ALL, DTYPE, FORMAT, SHAPE };
enum class FormatCheckOption { DEFAULT, STRICT };
enum class CommentSection { CATEGORY, BRIEF, CONSTRAINTS, RESTRICTIONS, SEE, THIRDPARTYFWKCOMPAT };
enum class ScalarType { UINT64, INT64, UINT32, INT32, UINT16, INT16, UINT8, INT8, FLOAT32, FLOAT16 };

struct ScalarVar {
  ScalarType type;
  double value;
};

// These classes are handles: what they set lives in the run-time library, until the process ends.

class OpParamDef {
 public:
  explicit OpParamDef(jumar::op::Parameter& parameter) : parameter_(&parameter) {}

  OpParamDef& ParamType(Option option);
  /// One entry for each signature of the operator.
  OpParamDef& DataType(jumar::op::List<ge::DataType> types);
  OpParamDef& Format(jumar::op::List<ge::Format> formats);
  /// Any of these, in every signature.
  OpParamDef& DataTypeList(jumar::op::List<ge::DataType> types);
  OpParamDef& FormatList(jumar::op::List<ge::Format> formats);
  OpParamDef& ValueDepend(Option option, DependScope scope = DependScope::ALL);
  OpParamDef& Scalar();
  OpParamDef& ScalarList();
  OpParamDef& InitValue(uint64_t value);
  OpParamDef& InitValue(const ScalarVar& value);
  OpParamDef& OutputShapeDependOnCompute();
  OpParamDef& Follow(const char* input, FollowType what = FollowType::ALL);

  OpParamDef& UnknownShapeFormat(jumar::op::List<ge::Format> formats);
  OpParamDef& DataTypeForBinQuery(jumar::op::List<ge::DataType> types);
  OpParamDef& FormatForBinQuery(jumar::op::List<ge::Format> formats);
  JUMAR_INERT(OpParamDef, AutoContiguous)
  JUMAR_INERT(OpParamDef, IgnoreContiguous)
  JUMAR_INERT(OpParamDef, To)
  JUMAR_INERT(OpParamDef, Version)
  JUMAR_INERT(OpParamDef, Comment)

 private:
  jumar::op::Parameter* parameter_;
};

class OpAttrDef {
 public:
  explicit OpAttrDef(jumar::op::Attribute& attribute) : attribute_(&attribute) {}

  OpAttrDef& AttrType(Option option);
  OpAttrDef& Bool();
  OpAttrDef& Bool(bool fallback);
  OpAttrDef& Int();
  OpAttrDef& Int(int64_t fallback);
  OpAttrDef& Float();
  OpAttrDef& Float(float fallback);
  OpAttrDef& String();
  OpAttrDef& String(const char* fallback);
  OpAttrDef& ListBool();
  OpAttrDef& ListBool(const std::vector<bool>& fallback);
  OpAttrDef& ListInt();
  OpAttrDef& ListInt(const std::vector<int64_t>& fallback);
  OpAttrDef& ListFloat();
  OpAttrDef& ListFloat(const std::vector<float>& fallback);
  OpAttrDef& ListListInt();
  OpAttrDef& ListListInt(const std::vector<std::vector<int64_t>>& fallback);
  JUMAR_INERT(OpAttrDef, Version)
  JUMAR_INERT(OpAttrDef, Comment)

 private:
  jumar::op::Attribute* attribute_;
};

/// What differs for one family of chips.
class OpAICoreConfig {
 public:
  explicit OpAICoreConfig(const char* soc = nullptr);
  OpAICoreConfig(const OpAICoreConfig& other);
  OpAICoreConfig& operator=(const OpAICoreConfig& other);

  OpParamDef& Input(const char* name);
  OpParamDef& Output(const char* name);
  OpAICoreConfig& ExtendCfgInfo(const char* key, const char* value);
  JUMAR_INERT(OpAICoreConfig, DynamicCompileStaticFlag)
  JUMAR_INERT(OpAICoreConfig, DynamicFormatFlag)
  JUMAR_INERT(OpAICoreConfig, DynamicRankSupportFlag)
  JUMAR_INERT(OpAICoreConfig, DynamicShapeSupportFlag)
  JUMAR_INERT(OpAICoreConfig, NeedCheckSupportFlag)
  JUMAR_INERT(OpAICoreConfig, PrecisionReduceFlag)

 private:
  friend class OpAICoreDef;
  jumar::op::Config* config_;
};

class OpAICoreDef {
 public:
  explicit OpAICoreDef(jumar::op::Definition& definition) : definition_(&definition) {}

  OpAICoreDef& SetTiling(jumar::op::TilingFunction function);
  OpAICoreDef& AddConfig(const char* soc);
  OpAICoreDef& AddConfig(const char* soc, const OpAICoreConfig& config);
  OpAICoreDef& LaunchWithZeroEleOutputTensors(bool launches);
  JUMAR_INERT(OpAICoreDef, SetCheckSupport)
  JUMAR_INERT(OpAICoreDef, SetOpSelectFormat)
  JUMAR_INERT(OpAICoreDef, SetOpSupportInfo)
  JUMAR_INERT(OpAICoreDef, SetOpSpecInfo)
  JUMAR_INERT(OpAICoreDef, SetParamGeneralize)

 private:
  jumar::op::Definition* definition_;
};

class OpDef {
 public:
  explicit OpDef(const char* name);

  OpParamDef& Input(const char* name);
  OpParamDef& Output(const char* name);
  OpAttrDef& Attr(const char* name);
  OpDef& SetInferShape(jumar::op::InferShapeFunction function);
  OpDef& SetInferDataType(jumar::op::InferDataTypeFunction function);
  OpAICoreDef& AICore();
  JUMAR_INERT(OpDef, SetInferShapeRange)
  JUMAR_INERT(OpDef, Comment)
  JUMAR_INERT(OpDef, FormatMatchMode)
  JUMAR_INERT(OpDef, EnableFallBack)

  /// For OP_ADD.
  bool add_to_registry(jumar::op::Place place);

 private:
  jumar::op::Definition* definition_;
  OpAICoreDef core_;
};

}  // namespace ops

#define OP_ADD(name, ...) static const bool jumar_added_##name = name(#name).add_to_registry(JUMAR_PLACE)

#endif
