/// Hand-built programs: a lambda issues instructions, and each one's site is its line in the test.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "launch/launch.h"

namespace jumar::scripted {

#ifdef JUMAR_SANITIZE_THREAD
inline constexpr bool kUnderTsan = true;
#else
inline constexpr bool kUnderTsan = false;
#endif

/// Stands for the caller's line, unless a test names a site of its own.
struct At {
  At(int line = __builtin_LINE()) : site(line) {}
  Site site;
};

/// Of float32 elements. `buffer + n` starts n elements in.
struct Buffer : Operand {
  Buffer operator+(int64_t elements) const;
};
Buffer buffer(Mem mem, uint64_t address, uint64_t elements);
inline Buffer ub(uint64_t address, uint64_t elements = 64) { return buffer(Mem::UB, address, elements); }
inline Buffer sum_register() { return buffer(Mem::VR, 32, 8); }

inline constexpr int kTensorElements = 8192;

/// One core, with shorthand for instructions. Counts are in elements.
class Script {
 public:
  explicit Script(device::Core& core);

  void issue(Op op, const std::vector<Buffer>& operands, const std::vector<std::pair<int, int64_t>>& fields,
             At at = {});

  void copy(Buffer dst, Buffer src, int count = 64, At at = {});
  /// Rows of `count` elements, `gm_pitch` apart in GM and on 32-byte boundaries in UB.
  void copy_rows(Buffer dst, Buffer src, int rows, int count, int gm_pitch, At at = {});
  void add(Buffer dst, Buffer a, Buffer b, int count = 64, At at = {});
  void adds(Buffer dst, Buffer src, float value, int count = 64, At at = {});
  void sum(Buffer dst, Buffer src, At at = {});
  void fill(Buffer dst, float value, int count = 64, At at = {});
  void fill_lanes(Buffer dst, float value, uint64_t mask, int repeat = 1, int repeat_stride = 8, At at = {});
  void load(Buffer dst, Buffer src, int fractals = 1, At at = {});
  void mmad(Buffer c, Buffer a, Buffer b, bool init, int m = 16, int n = 16, At at = {});
  void fixpipe(Buffer dst, Buffer src, int m = 16, int n = 16, At at = {});
  float get(Buffer src, At at = {});
  void put(Buffer dst, float value, At at = {});
  void clean(At at = {});
  void atomic(AtomicMode mode, At at = {});

  void set(Pipe from, Pipe to, int id = 0, At at = {});
  void wait(Pipe from, Pipe to, int id = 0, At at = {});
  /// A set and its wait, at one site.
  void order(Pipe from, Pipe to, At at = {});
  void barrier(Pipe pipe = Pipe::All, At at = {});
  void cross_set(Pipe pipe, int id, CrossCoreMode mode = CrossCoreMode::Block, At at = {});
  void cross_wait(int id, At at = {});
  void sync_all(bool vector_only = false, At at = {});

  device::Core& core;
  const int block, vid;
  const bool cube;
  Buffer x, y, w;  ///< The launch's tensors.
  int trip = 0;    ///< Shown in diagnostics as `i`.
};

inline constexpr device::BlockShape kOneVector{false, 1}, kTwoVectors{false, 2}, kCube{true, 0}, kMixed{true, 2};

class Kernel final : public device::Program {
 public:
  Kernel(device::BlockShape shape, int blocks, std::function<void(Script&)> body)
      : blocks(blocks), shape_(shape), body_(std::move(body)) {}

  device::BlockShape shape() const override { return shape_; }
  device::Language language() const override { return spelled_as; }
  void run(device::Core& core) const override;
  device::SiteInfo describe(Site site) const override;

  int blocks;
  device::Language spelled_as = device::Language::TileLangAscendC;

 private:
  device::BlockShape shape_;
  std::function<void(Script&)> body_;
};

/// `x` holds small whole numbers, so that sums are exact in any order; `y` and `w` hold zeros. All count as inputs.
struct Tensors {
  Tensors();
  std::vector<LaunchTensor> views();

  std::vector<float> x, y, w;
};

struct Outcome : Tensors, LaunchResult {
  /// Such as "race deadlock", with a "?" after each warning.
  std::string codes() const;
  std::string text() const;
};

/// `options`, but under TSan with one thread if two blocks share bytes of GM and one writes them. A parallel attempt at
/// such a kernel races on those bytes until the device notices and discards it: see docs/testing.md.
LaunchOptions fit_for_sanitizer(const Kernel& kernel, LaunchOptions options);

Outcome run_as_given(const Kernel& kernel, const LaunchOptions& options);
inline Outcome run(const Kernel& kernel, const LaunchOptions& options = {}) {
  return run_as_given(kernel, fit_for_sanitizer(kernel, options));
}

}  // namespace jumar::scripted
