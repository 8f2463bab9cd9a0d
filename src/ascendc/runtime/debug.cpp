/// What a kernel prints.
#include <bit>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <memory>

#include "ascendc/runtime/run.h"
#include "exec/format.h"
#include "jumar/debug.h"
#include "support/text.h"

using namespace jumar;
using namespace jumar::ascendc;

namespace {

/// Where the directive that takes the `index`-th value starts and ends.
std::pair<size_t, size_t> directive_of(std::string_view format, size_t index) {
  for (size_t at = format.find('%'); at != std::string_view::npos; at = format.find('%', at)) {
    const size_t last = format.find_first_not_of("-+ #.0123456789hlzjt", at + 1);
    if (last == std::string_view::npos) break;
    if (format[last] != '%' && index-- == 0) return {at, last + 1};
    at = last + 1;
  }
  return {format.size(), format.size()};
}

std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : text) result.append(c == '%' ? 2 : 1, c);
  return result;
}

}  // namespace

void jumar_print(const char* format, std::initializer_list<abi::Value> values) {
  const Call call(nullptr);
  std::string pattern = format;
  std::vector<exec::TypedBits> numbers;
  for (const abi::Value& value : values) {
    const auto [begin, end] = directive_of(pattern, numbers.size());
    if (value.is_text && value.bits != 0 && begin < end && pattern[end - 1] == 's') {
      pattern.replace(begin, end - begin, escaped(std::bit_cast<const char*>(value.bits)));
    } else {
      numbers.push_back({static_cast<DType>(value.type), value.bits});
    }
  }
  call.run.core.print(exec::format(pattern, numbers));
}

uint64_t jumar_peek(const abi::Operand* place) {
  const Call call(nullptr);
  const auto bytes = static_cast<uint32_t>(abi::bytes_of(place->type));
  uint64_t bits = 0;
  if (const std::byte* data = call.run.core.expose(to_device(*place), bytes, Access::Read))
    std::memcpy(&bits, data, bytes);
  return bits;
}

void jumar_dump(const void* site, const abi::Operand* tensor, uint32_t label, uint32_t count, uint32_t row) {
  if (tensor->type == abi::Type::I4) jumar_not_implemented(site, "DumpTensor of int4b_t");
  const Operand place = to_device(*tensor);
  if (owner_of(place.mem).value_or(Run::current()->kind) != Run::current()->kind) return;
  const char* directive = is_float(place.dtype) ? "%f" : is_signed_integer(place.dtype) ? "%ld" : "%lu";
  std::string text = cat("DumpTensor: desc=", label, ", data_type=", place.dtype, ", position=", place.mem,
                         ", dump_size=", count, '\n');
  for (uint32_t i = 0; i < count; ++i) {
    const abi::Operand element = abi::advanced(*tensor, i);
    const exec::TypedBits value{place.dtype, jumar_peek(&element)};
    const bool ends_row = (i + 1) % std::max(row, 1U) == 0 || i + 1 == count;
    text += cat(i % std::max(row, 1U) == 0 ? "[" : "", exec::format(directive, {&value, 1}), ends_row ? "]\n" : ", ");
  }
  Run::current()->core.print(text);
}

bool jumar_is_on_a_core() { return Run::current() != nullptr; }

int jumar_print_on_host(const char* format, ...) {
  va_list values;
  va_start(values, format);
  const int length = std::vprintf(format, values);
  va_end(values);
  return length;
}

// Kernels use the C library's `printf` and `assert` too, so the driver routes those through here. A launch may run a
// kernel twice, and only the device knows which run is to print.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" int __wrap_printf(const char* format, ...) {
  va_list values;
  va_start(values, format);
  char* text = nullptr;
  const int length = jumar_is_on_a_core() ? vasprintf(&text, format, values) : std::vprintf(format, values);
  va_end(values);
  if (length < 0 || text == nullptr) return length;
  const std::unique_ptr<char, void (*)(void*)> owned(text, free);
  Call(nullptr).run.core.print(text);
  return length;
}

extern "C" [[noreturn]] void __assert_fail(const char*, const char*, unsigned, const char*) noexcept;
extern "C" void __wrap___assert_fail(const char* condition, const char* file, unsigned line, const char* function) {
  if (!jumar_is_on_a_core()) __assert_fail(condition, file, line, function);
  jumar_fail(__builtin_return_address(0), "crash", cat("the assertion `", condition, "` failed").c_str(),
             abi::kAssertionHelp);
}
// NOLINTEND(bugprone-reserved-identifier)
