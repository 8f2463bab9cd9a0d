/// What a Matmul object holds, and its calls of the run-time library.
#pragma once

#include "jumar/library/matmul_config.h"

namespace jumar::library {

/// A vector core's dealings with the cube core that multiplies for it. Answers come in the order asked.
struct Connection {
  bool open = false;
  int64_t asked = 0, answered = 0;
  int64_t staged_bytes = 0;  ///< Of its share of the system workspace.
};

/// What the object's template arguments say.
struct MatmulKind {
  struct Side {
    CubeFormat format;
    LayoutMode layout;
  };
  Side a, b, c;
  MatmulApiStaticTiling fixed;
  bool shared;   ///< The two vector cores make one call together.
  int triangle;  ///< Positive: only the tiles on and above the diagonal. Negative: on and below.
  bool has_callbacks;
};

struct Batches {
  uint32_t a, b;
  bool sequential;
  uint32_t stride_a, stride_b, stride_c;  ///< In elements; 0 for what the layout says.
  bool partial_sum;
  uint8_t atomic;
};

/// On a cube core its calls do the work. On a vector core they ask for it, or with no connection do nothing.
struct MatmulState {
  enum Role : uint8_t { kA, kB, kBias, kScales, kResult, kRoles };
  /// When the caller waits for the cube core: in this call, or in a later `wait`.
  enum class Await : uint8_t { Now, Later };

  void init(const void* site, const TCubeTiling* given);
  void set_input(const void* site, Role role, const abi::Place& tensor, bool is_transposed);
  /// `own_l0c` is null unless the kernel takes the result from L0C itself.
  bool iterate(const void* site, Await await, bool partial_sum, const abi::Operand* own_l0c);
  void get_tile(const void* site, Await await, const abi::Place& dst, uint8_t atomic, bool sequential);
  /// The next of the tiles that an asynchronous Iterate stores in the workspace, once it is there.
  abi::Operand await_tile(const void* site);
  void iterate_all(const void* site, Await await, const abi::Place& dst, uint8_t atomic, bool sequential, bool idle);
  /// `round` counts the calls that one IterateNBatch stands for.
  void iterate_batch(const void* site, Await await, const abi::Place& dst, const Batches& batches, int64_t round);
  void wait(const void* site);

  const MatmulKind* kind;
  Connection* connection = nullptr;
  TCubeTiling tiling;
  int32_t result_columns = 0;  ///< Of the whole of C, unless that is N.
  abi::Operand inputs[kResult] = {};
  bool has[kResult] = {}, transposed[kResult] = {};
  int64_t scale = 0x3f800000;
  Hf32 hf32 = Hf32::Off;
  abi::Operand workspace{};

  int64_t tile = -1;     ///< That of the latest Iterate.
  bool streams = false;  ///< That Iterate was asynchronous.
  int64_t streamed = 0, first_streamed = 0, latest_ticket = 0;
  /// Where a tensor in UB passes through GM.
  struct Staging {
    int64_t offset, bytes;
  } staging[kRoles] = {};
};

/// On a vector core, opens the connection. On a cube core, serves the vector cores until they have closed theirs, and
/// says so.
bool connect(const void* site, Connection& connection);
void disconnect(const void* site, Connection& connection);

}  // namespace jumar::library
