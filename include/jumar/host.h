/// `kernel<<<blocks, l2, stream>>>(arguments)`, which the driver rewrites as
/// `JUMAR_LAUNCH(kernel)(blocks, l2, stream)(arguments)`.
#pragma once

#include <type_traits>

#include "jumar/host_abi.h"
#include "jumar/issue.h"

namespace jumar::host {

template <typename T>
JUMAR_INLINE Argument describe(const T& value) {
  using Element = std::remove_cv_t<std::remove_pointer_t<T>>;
  if constexpr (!std::is_pointer_v<T> || std::is_function_v<Element>) {
    return {};
  } else if constexpr (std::is_integral_v<Element> || AscendC::SupportType<Element, float, half, bfloat16_t>()) {
    return {const_cast<const Element*>(value), abi::kTypeOf<Element>};
  } else {
    return {const_cast<const Element*>(value)};
  }
}

template <int kLine, typename Call>
struct Instance {
  JUMAR_INLINE static void run(const void* call) { (*static_cast<const Call*>(call))(); }
  static inline const bool registered = jumar_register_thunk(kLine, run);
};

/// `Callee` calls the kernel by name, so that overloads, deduction and default arguments work as in any call.
template <int kLine, typename Callee>
struct Configured {
  template <typename... Arguments>
  JUMAR_CALL void operator()(Arguments... arguments) const {
    const auto call = [&] { callee(arguments...); };
    using Registered = Instance<kLine, decltype(call)>;
    static_cast<void>(Registered::registered);
    const Argument described[] = {describe(arguments)..., {}};
    const Launch launch{name, blocks, stream, Registered::run, &call, described, sizeof...(arguments)};
    jumar_launch(JUMAR_SITE, &launch);
  }

  const char* name;
  Callee callee;
  int64_t blocks;
  void* stream;
};

template <int kLine, typename Callee>
struct Named {
  template <typename L2 = int>
  JUMAR_INLINE Configured<kLine, Callee> operator()(int64_t blocks, L2 /*unused*/ = {}, void* stream = nullptr) const {
    return {name, callee, blocks, stream};
  }

  const char* name;
  Callee callee;
};

template <int kLine, typename Callee>
JUMAR_INLINE Named<kLine, Callee> named(const char* name, Callee callee) {
  return {name, callee};
}

}  // namespace jumar::host

#define JUMAR_SPELLING(...) #__VA_ARGS__
#define JUMAR_LAUNCH(...)                                     \
  ::jumar::host::named<__LINE__>(JUMAR_SPELLING(__VA_ARGS__), \
                                 [=](auto&... jumar_arguments) { __VA_ARGS__(jumar_arguments...); })

/// The slots of a launch are the thunk for each side, and their `call`.
#define JUMAR_MODULE(auto_sync, ...)                                                                          \
  static const ::jumar::host::Kernel jumar_kernels[] = {__VA_ARGS__};                                         \
  extern "C" const ::jumar::host::Module jumar_module{jumar_kernels, g_coreType == AscendC::AIC, auto_sync};  \
  extern "C" JUMAR_INLINE __attribute__((used, visibility("default"))) void jumar_entry(void* const* slots) { \
    reinterpret_cast<::jumar::host::Thunk*>(slots[g_coreType == AscendC::AIC ? 0 : 1])(slots[2]);             \
  }
