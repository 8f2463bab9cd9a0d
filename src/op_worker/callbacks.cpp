#include <algorithm>
#include <deque>
#include <utility>

#include "jumar/op/tiling_data.h"
#include "op_host/call.h"
#include "op_host/json.h"
#include "op_host/registry.h"
#include "op_host/template_key.h"
#include "op_worker/commands.h"
#include "support/arithmetic.h"
#include "support/check.h"

namespace jumar::op {
namespace {

/// The vendor's is the size of the operator's own struct, which only its kernel may know.
constexpr size_t kLeastTilingCapacity = 64 << 10;

/// A request is a series of 64-bit words. Bytes are their count, and then padded with at least one zero.
class Reader {
 public:
  explicit Reader(std::span<uint64_t> words) : words_(words) {}

  uint64_t word() { return *take(1); }

  /// Null for none.
  void* bytes() {
    const uint64_t count = word();
    void* start = take(count / sizeof(uint64_t) + 1);
    return count == 0 ? nullptr : start;
  }

  Tensors tensors() {
    Tensors tensors;
    for (uint64_t parameters = word(); parameters > 0; --parameters) {
      const uint64_t count = word();
      tensors.by_parameter.emplace_back(tensors.all.size(), count);
      for (uint64_t i = 0; i < count; ++i) tensors.all.push_back(tensor());
    }
    return tensors;
  }

  /// 0 for a single value, 1 for a list and 2 for a list of lists; then the value.
  const void* attribute() {
    const uint64_t depth = word();
    if (depth == 0) return bytes();
    if (depth == 1) return lists_.emplace_back(1, list()).data();
    std::vector<gert::ContinuousVector>& rows = lists_.emplace_back();
    for (uint64_t count = word(); count > 0; --count) rows.push_back(list());
    return lists_.emplace_back(1, gert::ContinuousVector(rows.size(), rows.data())).data();
  }

 private:
  uint64_t* take(size_t count) {
    JUMAR_CHECK(count <= words_.size(), "a request to jumar-host ends early");
    return std::exchange(words_, words_.subspan(count)).data();
  }

  gert::Tensor tensor() {
    const auto type = static_cast<ge::DataType>(word());
    const auto format = static_cast<ge::Format>(word());
    gert::Shape shape;
    for (uint64_t rank = word(); rank > 0; --rank) shape.AppendDim(static_cast<int64_t>(word()));
    return {gert::CompileTimeTensorDesc(type, format), shape, bytes()};
  }

  gert::ContinuousVector list() {
    const uint64_t count = word();
    return {count, bytes()};
  }

  std::span<uint64_t> words_;
  std::deque<std::vector<gert::ContinuousVector>> lists_;
};

std::string infer_dtypes(Call& call, const Callbacks& callbacks) {
  gert::InferDataTypeContext context(call);
  const ge::graphStatus status = callbacks.infer_type(&context);
  const auto show = [](const gert::Tensor& output) { return json::integer(output.GetDataType()); };
  return json::object({{"status", cat(status)}, {"types", json::array(call.outputs.all, show)}});
}

std::string infer_shapes(Call& call, const Callbacks& callbacks) {
  gert::InferShapeContext context(call);
  const ge::graphStatus status = callbacks.infer_shape(&context);
  const auto show = [&](const gert::Tensor& output) -> std::string {
    if (!call.outputs_shaped.contains(&output - call.outputs.all.data())) return "null";
    const gert::Shape& shape = output.GetOriginShape();
    return json::array(std::span(&shape[0], shape.GetDimNum()), json::integer);
  };
  return json::object({{"status", cat(status)}, {"shapes", json::array(call.outputs.all, show)}});
}

std::string show_instance(const std::optional<Instance>& instance) {
  if (!instance) return "null";
  const auto show_argument = [](const Instance::Argument& argument) {
    return json::object({{"name", json::string(argument.name)},
                         {"value", cat(argument.value)},
                         {"is_type", json::boolean(argument.is_type)}});
  };
  return json::object({{"arguments", json::array(instance->arguments, show_argument)},
                       {"is_selected", json::boolean(instance->is_selected)},
                       {"kernel_type", instance->kernel_type ? cat(*instance->kernel_type) : "null"},
                       {"tiling_struct", json::string(instance->tiling_struct)}});
}

std::string tile(Call& call, const Callbacks& callbacks) {
  if (callbacks.tiling_parse != nullptr) {
    call.compile_info = callbacks.make_compile_info();
    gert::TilingParseContext context(call);
    const ge::graphStatus status = callbacks.tiling_parse(&context);
    if (status != ge::GRAPH_SUCCESS) return json::object({{"status", cat(status)}});
  }
  const size_t capacity = std::max({kLeastTilingCapacity, callbacks.tiling_capacity, registry().largest_struct_bytes});
  std::vector<uint64_t> words(ceil_div(capacity, sizeof(uint64_t)));
  call.tiling = {words.data(), capacity};
  gert::TilingContext context(call);
  const ge::graphStatus status = callbacks.tiling(&context);
  settle_moved_fields();

  words.resize(ceil_div(std::min(call.tiling.GetDataSize(), capacity), sizeof(uint64_t)));
  const auto show = [](uint64_t number) { return cat(number); };
  return json::object({{"status", cat(status)},
                       {"key", cat(call.key)},
                       {"blocks", call.blocks ? cat(*call.blocks) : "null"},
                       {"workspaces", json::array(std::span(call.workspace_bytes).first(call.workspaces), show)},
                       {"words", json::array(words, show)},
                       {"instance", show_instance(unpack_key(call.name, call.key))}});
}

}  // namespace

std::string run_callback(std::string_view command, std::span<uint64_t> request) {
  Reader reader(request);
  Call call{.name = static_cast<const char*>(reader.bytes()), .inputs = reader.tensors(), .outputs = reader.tensors()};
  std::vector<const void*> attributes(reader.word());
  for (const void*& attribute : attributes) attribute = reader.attribute();
  call.attributes = {attributes.size(), attributes.data()};
  call.is_deterministic = reader.word() != 0;
  call.platform.SetCoreNumByCoreType(reader.word() != 0 ? "AiCore" : "VectorCore");

  const Callbacks& callbacks = registry().callbacks.at(call.name);
  return (command == "dtypes" ? infer_dtypes : command == "shapes" ? infer_shapes : tile)(call, callbacks);
}

}  // namespace jumar::op
