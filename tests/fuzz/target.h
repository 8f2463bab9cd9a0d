/// What makes a source file a libFuzzer target. docs/testing.md describes them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace jumar {

/// Each target defines this. It returns for any input; an exception that leaves it is a finding.
void fuzz(std::string_view input);

}  // namespace jumar

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  jumar::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
