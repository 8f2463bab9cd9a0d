#pragma once
namespace jumar::ascendc {
class Run;
class Buffers {
 public:
  explicit Buffers(Run&) {}
  void finish(Site) {}
};
}  // namespace jumar::ascendc
