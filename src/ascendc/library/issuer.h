/// How the library's own code issues instructions: as a kernel would, but all from one line of the user's.
#pragma once

#include <string>

#include "isa/machine.h"
#include "jumar/abi.h"
#include "support/dtype.h"

namespace jumar::library {

using Place = abi::Operand;

/// An int4 tensor counts as one of bytes.
inline DType dtype_of(const Place& place) {
  return place.type == abi::Type::I4 ? DType::I8 : static_cast<DType>(place.type);
}
inline Mem mem_of(const Place& place) { return static_cast<Mem>(place.memory); }

inline Place viewed(Place place, DType dtype) {
  place.type = static_cast<abi::Type>(dtype);
  return place;
}
inline Place moved(Place place, int64_t bytes) {
  place.address += bytes;
  return place;
}
inline Place buffer_at(Mem mem, DType dtype, uint64_t address, uint64_t bytes) {
  return {static_cast<abi::Memory>(mem), static_cast<abi::Type>(dtype), address, address, address + bytes};
}

template <typename Enum>
constexpr int64_t number(Enum choice) {
  return static_cast<int64_t>(choice);
}

class Issuer {
 public:
  explicit Issuer(const void* site) : site_(site) {}

  uint64_t operator()(Op op, abi::Operands operands, abi::Fields fields = {}) const {
    return jumar_issue(site_, op, operands, fields);
  }
  void barrier(Pipe pipe) const { (*this)(Op::PipeBarrier, {}, {{barrier::kPipe, number(pipe)}}); }
  void set(Pipe from, Pipe to, int id) const { flag(Op::SetFlag, from, to, id); }
  void wait(Pipe from, Pipe to, int id) const { flag(Op::WaitFlag, from, to, id); }

  [[noreturn]] void fail(const char* code, const std::string& message, const std::string& help) const {
    jumar_fail(site_, code, message.c_str(), help.c_str());
  }
  [[noreturn]] void lacks(const std::string& feature) const { jumar_not_implemented(site_, feature.c_str()); }

  const void* site() const { return site_; }

 private:
  void flag(Op op, Pipe from, Pipe to, int id) const {
    (*this)(op, {}, {{flag::kFrom, number(from)}, {flag::kTo, number(to)}, {flag::kId, id}});
  }

  const void* site_;
};

}  // namespace jumar::library
