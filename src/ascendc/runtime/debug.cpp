/// What a kernel prints.
#include "ascendc/runtime/run.h"
#include "exec/format.h"

using namespace jumar;
using namespace jumar::ascendc;

void jumar_print(const char* format, std::initializer_list<abi::Value> values) {
  const Call call(nullptr);
  std::vector<exec::TypedBits> typed;
  for (const abi::Value& value : values) typed.push_back({static_cast<DType>(value.type), value.bits});
  call.run.core.print(exec::format(format, typed));
}
