#include <algorithm>

#include "op_host/json.h"
#include "op_host/registry.h"

using namespace jumar::op;

namespace {

/// Lives until the process ends, as all declarations do.
template <typename T, typename... Values>
T& keep(Values&... values) {
  static std::deque<T> kept;
  return kept.emplace_back(values...);
}

template <typename T>
T& find_or_add(std::deque<T>& items, const char* name) {
  const auto found = std::ranges::find(items, name, &T::name);
  return found != items.end() ? *found : items.emplace_back(T{.name = name});
}

ops::OpParamDef& parameter_in(std::deque<Parameter>& parameters, const char* name) {
  return keep<ops::OpParamDef>(find_or_add(parameters, name));
}

template <typename T>
std::vector<T> vector_of(List<T> list) {
  return {list.items, list.items + list.count};
}

std::string integers(const std::vector<int64_t>& values) { return json::array(values, json::integer); }

}  // namespace

Registry& jumar::op::registry() {
  static Registry instance;
  return instance;
}

namespace gert {

OpImplRegisterV2::OpImplRegisterV2(const char* name, Place place)
    : callbacks_(&registry().callbacks[name]), place_(place) {}

OpImplRegisterV2& OpImplRegisterV2::InferShape(InferShapeKernelFunc function) {
  callbacks_->infer_shape = function;
  callbacks_->shape_place = place_;
  return *this;
}

OpImplRegisterV2& OpImplRegisterV2::InferDataType(InferDataTypeKernelFunc function) {
  callbacks_->infer_type = function;
  return *this;
}

OpImplRegisterV2& OpImplRegisterV2::InferOutDataTypeSameWithFirstInput() {
  return InferDataType([](InferDataTypeContext* context) {
    for (size_t i = 0; i < context->GetOutputsNum(); ++i) context->SetOutputDataType(i, context->GetInputDataType(0));
    return ge::GRAPH_SUCCESS;
  });
}

OpImplRegisterV2& OpImplRegisterV2::Tiling(TilingKernelFunc function, size_t capacity) {
  callbacks_->tiling = function;
  callbacks_->tiling_capacity = capacity;
  callbacks_->tiling_place = place_;
  return *this;
}

OpImplRegisterV2& OpImplRegisterV2::tiling_parse(TilingParseFunc function, void* (*make_compile_info)()) {
  callbacks_->tiling_parse = function;
  callbacks_->make_compile_info = make_compile_info;
  return *this;
}

OpImplRegisterV2& OpImplRegisterV2::InputsDataDependency(std::initializer_list<int32_t> inputs) {
  callbacks_->inputs_read.insert(inputs);
  return *this;
}

OpImplRegisterV2& OpImplRegisterV2::TilingInputsDataDependency(std::initializer_list<int32_t> inputs,
                                                               std::initializer_list<TilingPlacement> /*placements*/) {
  return InputsDataDependency(inputs);
}

}  // namespace gert

namespace ops {

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and statements.
#define JUMAR_SETTER(Class, signature, ...) \
  Class& Class::signature {                 \
    __VA_ARGS__;                            \
    return *this;                           \
  }
// NOLINTEND(bugprone-macro-parentheses)

JUMAR_SETTER(OpParamDef, ParamType(Option option), parameter_->option = option)
JUMAR_SETTER(OpParamDef, DataType(List<ge::DataType> types), parameter_->types = vector_of(types))
JUMAR_SETTER(OpParamDef, Format(List<ge::Format> formats), parameter_->formats = vector_of(formats))
JUMAR_SETTER(OpParamDef, DataTypeList(List<ge::DataType> types), DataType(types).parameter_->any_type = true)
JUMAR_SETTER(OpParamDef, FormatList(List<ge::Format> formats), Format(formats).parameter_->any_format = true)
JUMAR_SETTER(OpParamDef, ValueDepend(Option /*option*/, DependScope /*scope*/), parameter_->is_read_on_host = true)
JUMAR_SETTER(OpParamDef, Scalar(), parameter_->is_scalar = true)
JUMAR_SETTER(OpParamDef, ScalarList(), parameter_->is_scalar_list = true)
JUMAR_SETTER(OpParamDef, InitValue(uint64_t value), parameter_->initial_value = static_cast<double>(value))
JUMAR_SETTER(OpParamDef, InitValue(const ScalarVar& value), parameter_->initial_value = value.value)
JUMAR_SETTER(OpParamDef, OutputShapeDependOnCompute(), parameter_->is_shaped_by_kernel = true)
JUMAR_SETTER(OpParamDef, UnknownShapeFormat(List<ge::Format> /*formats*/), )
JUMAR_SETTER(OpParamDef, DataTypeForBinQuery(List<ge::DataType> /*types*/), )
JUMAR_SETTER(OpParamDef, FormatForBinQuery(List<ge::Format> /*formats*/), )

OpParamDef& OpParamDef::Follow(const char* input, FollowType what) {
  if (what == FollowType::ALL || what == FollowType::DTYPE) parameter_->type_from = input;
  if (what == FollowType::ALL || what == FollowType::FORMAT) parameter_->format_from = input;
  if (what == FollowType::ALL || what == FollowType::SHAPE) parameter_->shape_from = input;
  return *this;
}

#define JUMAR_ATTRIBUTE(Name, type_name, Value, shown)            \
  JUMAR_SETTER(OpAttrDef, Name(), attribute_->type = (type_name)) \
  JUMAR_SETTER(OpAttrDef, Name(Value fallback), Name().attribute_->fallback = (shown))

JUMAR_SETTER(OpAttrDef, AttrType(Option option), attribute_->is_required = option == REQUIRED)
JUMAR_ATTRIBUTE(Bool, "bool", bool, json::boolean(fallback))
JUMAR_ATTRIBUTE(Int, "int", int64_t, json::integer(fallback))
JUMAR_ATTRIBUTE(Float, "float", float, json::real(fallback))
JUMAR_ATTRIBUTE(String, "str", const char*, json::string(fallback))
JUMAR_ATTRIBUTE(ListBool, "list[bool]", const std::vector<bool>&, json::array(fallback, json::boolean))
JUMAR_ATTRIBUTE(ListInt, "list[int]", const std::vector<int64_t>&, integers(fallback))
JUMAR_ATTRIBUTE(ListFloat, "list[float]", const std::vector<float>&, json::array(fallback, json::real))
JUMAR_ATTRIBUTE(ListListInt, "list[list[int]]", const std::vector<std::vector<int64_t>>&,
                json::array(fallback, integers))

OpAICoreConfig::OpAICoreConfig(const char* /*soc*/) : config_(&keep<Config>()) {}
OpAICoreConfig::OpAICoreConfig(const OpAICoreConfig& other) : config_(&keep<Config>(*other.config_)) {}
JUMAR_SETTER(OpAICoreConfig, operator=(const OpAICoreConfig & other), if (this != &other) * config_ = *other.config_)
JUMAR_SETTER(OpAICoreConfig, ExtendCfgInfo(const char* key, const char* value), config_->settings[key] = value)
OpParamDef& OpAICoreConfig::Input(const char* name) { return parameter_in(config_->inputs, name); }
OpParamDef& OpAICoreConfig::Output(const char* name) { return parameter_in(config_->outputs, name); }

JUMAR_SETTER(OpAICoreDef, SetTiling(TilingFunction function), registry().callbacks[definition_->name].tiling = function)
JUMAR_SETTER(OpAICoreDef, AddConfig(const char* soc), definition_->configs[soc] = {})
JUMAR_SETTER(OpAICoreDef, AddConfig(const char* soc, const OpAICoreConfig& config),
             definition_->configs[soc] = *config.config_)
JUMAR_SETTER(OpAICoreDef, LaunchWithZeroEleOutputTensors(bool launches), definition_->launches_when_empty = launches)

OpDef::OpDef(const char* name) : definition_(&keep<Definition>()), core_(*definition_) { definition_->name = name; }
OpParamDef& OpDef::Input(const char* name) { return parameter_in(definition_->common.inputs, name); }
OpParamDef& OpDef::Output(const char* name) { return parameter_in(definition_->common.outputs, name); }
OpAttrDef& OpDef::Attr(const char* name) { return keep<OpAttrDef>(find_or_add(definition_->attributes, name)); }
OpAICoreDef& OpDef::AICore() { return core_; }
JUMAR_SETTER(OpDef, SetInferShape(InferShapeFunction function),
             registry().callbacks[definition_->name].infer_shape = function)
JUMAR_SETTER(OpDef, SetInferDataType(InferDataTypeFunction function),
             registry().callbacks[definition_->name].infer_type = function)

bool OpDef::add_to_registry(Place place) {
  definition_->place = place;
  registry().definitions.push_back(definition_);
  return true;
}

}  // namespace ops
