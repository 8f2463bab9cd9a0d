/// One call of an operator: what its contexts read and write.
#pragma once

#include <array>
#include <optional>
#include <set>

#include "jumar/op/contexts.h"

namespace jumar::op {

/// The inputs of a call, or its outputs.
struct Tensors {
  std::vector<gert::Tensor> all;
  std::vector<gert::AnchorInstanceInfo> by_parameter;

  /// Null where there is none.
  gert::Tensor* at(size_t index) { return index < all.size() ? &all[index] : nullptr; }
  const gert::AnchorInstanceInfo* of(size_t parameter) const {
    return parameter < by_parameter.size() ? &by_parameter[parameter] : nullptr;
  }
};

struct Call {
  static constexpr size_t kMostWorkspaces = 16;

  std::string name;
  Tensors inputs;
  Tensors outputs;
  gert::RuntimeAttrs attributes{0, nullptr};
  bool is_deterministic = false;
  fe::PlatFormInfos platform;
  void* compile_info = nullptr;

  std::set<size_t> outputs_shaped;  ///< Those whose shape InferShape has asked for.
  gert::TilingData tiling{nullptr, 0};
  uint64_t key = 0;
  std::optional<uint32_t> blocks;
  std::array<size_t, kMostWorkspaces> workspace_bytes{};
  size_t workspaces = 0;
};

}  // namespace jumar::op
