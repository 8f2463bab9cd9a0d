/// The arrays that a kernel declares in UB.
#include <algorithm>
#include <bit>

#include "ascendc/runtime/run.h"
#include "jumar/ub_array.h"
#include "support/arithmetic.h"
#include "support/text.h"

using namespace jumar;
using namespace jumar::ascendc;

void* jumar_ub_array(const void* site, size_t bytes) {
  std::vector<UbArray>& arrays = Run::current()->ub_arrays;
  auto array = std::ranges::find(arrays, site, &UbArray::declared_at);
  if (array == arrays.end()) {
    const uint64_t room = arrays.empty() ? AscendC::TOTAL_UB_SIZE : arrays.back().begin;
    const uint64_t taken = round_up(bytes, kBlockBytes);
    if (taken > room) {
      const std::string message = cat("the arrays need ", plural(AscendC::TOTAL_UB_SIZE - room + taken, "byte"),
                                      " of UB, and the chip has ", with_commas(AscendC::TOTAL_UB_SIZE));
      jumar_fail(site, "capacity", message.c_str(), "use smaller tiles");
    }
    array = arrays.insert(array, {site, room - taken, room});
  }
  const abi::Operand place{abi::Memory::UB, abi::Type::U8, array->begin};
  return std::bit_cast<void*>(jumar_pointer(&place));
}

void jumar_bound_by_array(abi::Operand* place) {
  for (const UbArray& array : Run::current()->ub_arrays) {
    if (place->address < array.begin || place->address >= array.end) continue;
    place->begin = array.begin;
    place->end = array.end;
  }
}
