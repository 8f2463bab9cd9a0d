#include "op_host/json.h"
#include "op_host/registry.h"
#include "op_worker/commands.h"

namespace jumar::op {
namespace {

std::string show_place(const Place& place) {
  return place.file == nullptr ? "null" : cat('[', json::string(place.file), ',', place.line, ']');
}

std::string show_parameter(const Parameter& parameter) {
  constexpr const char* kOptions[] = {"ignored", "optional", "required", "list", "virtual"};
  return json::object({
      {"name", json::string(parameter.name)},
      {"kind", parameter.option ? json::string(kOptions[*parameter.option]) : "null"},
      {"types", json::array(parameter.types, json::integer)},
      {"formats", json::array(parameter.formats, json::integer)},
      {"any_type", json::boolean(parameter.any_type)},
      {"any_format", json::boolean(parameter.any_format)},
      {"is_read_on_host", json::boolean(parameter.is_read_on_host)},
      {"is_scalar", json::boolean(parameter.is_scalar || parameter.is_scalar_list)},
      {"is_shaped_by_kernel", json::boolean(parameter.is_shaped_by_kernel)},
      {"initial_value", parameter.initial_value ? json::real(*parameter.initial_value) : "null"},
      {"type_from", json::string(parameter.type_from)},
      {"format_from", json::string(parameter.format_from)},
      {"shape_from", json::string(parameter.shape_from)},
  });
}

std::string show_config(const Config& config) {
  return json::object({{"inputs", json::array(config.inputs, show_parameter)},
                       {"outputs", json::array(config.outputs, show_parameter)},
                       {"settings", json::object(config.settings, json::string)}});
}

std::string show_attribute(const Attribute& attribute) {
  return json::object({{"name", json::string(attribute.name)},
                       {"type", json::string(attribute.type)},
                       {"is_required", json::boolean(attribute.is_required)},
                       {"default", attribute.fallback}});
}

std::string show_definition(const Definition* definition) {
  const Callbacks& callbacks = registry().callbacks[definition->name];
  return json::object({
      {"name", json::string(definition->name)},
      {"place", show_place(definition->place)},
      {"common", show_config(definition->common)},
      {"configs", json::object(definition->configs, show_config)},
      {"attributes", json::array(definition->attributes, show_attribute)},
      {"launches_when_empty", json::boolean(definition->launches_when_empty)},
      {"inputs_read", json::array(callbacks.inputs_read, json::integer)},
      {"infers_dtypes", json::boolean(callbacks.infer_type != nullptr)},
      {"infers_shapes", json::boolean(callbacks.infer_shape != nullptr)},
      {"has_tiling", json::boolean(callbacks.tiling != nullptr)},
      {"shape_place", show_place(callbacks.shape_place)},
      {"tiling_place", show_place(callbacks.tiling_place)},
  });
}

std::string show_struct(const TilingStruct& tiling) {
  const auto show_field = [](const TilingStruct::Field& field) {
    return json::object({{"type", json::string(field.type)},
                         {"name", json::string(field.name)},
                         {"length", cat(field.count)},
                         {"is_struct", json::boolean(field.is_struct)}});
  };
  return json::object({{"name", json::string(tiling.name)},
                       {"file", json::string(tiling.file)},
                       {"fields", json::array(tiling.fields, show_field)}});
}

}  // namespace

std::string describe() {
  std::vector<std::string> tiled;
  for (const auto& [name, callbacks] : registry().callbacks) {
    if (callbacks.tiling != nullptr) tiled.push_back(name);
  }
#define JUMAR_DATA_TYPE(name, code, bits) {"DT_" #name, cat(code)},
#define JUMAR_FORMAT(name, code) {"FORMAT_" #name, cat(code)},
  return json::object({{"operators", json::array(registry().definitions, show_definition)},
                       {"tiled", json::array(tiled, json::string)},
                       {"structs", json::array(registry().structs, show_struct)},
                       {"struct_by_key", json::object(registry().struct_by_key, json::string)},
                       {"type_codes", json::object({JUMAR_DATA_TYPES(JUMAR_DATA_TYPE)})},
                       {"format_codes", json::object({JUMAR_FORMATS(JUMAR_FORMAT)})}});
}

}  // namespace jumar::op
