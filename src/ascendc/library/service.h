/// How a vector core has its cube core do work, as the vendor's Matmul client does.
#pragma once

#include <functional>

#include "ascendc/runtime/run.h"
#include "jumar/library/matmul_state.h"

namespace jumar::library {

struct Job {
  /// Runs on the cube core. Its last argument answers the client, once the FIX pipe has drained.
  std::function<void(ascendc::Run&, const std::function<void()>&)> work;
  int64_t answers = 1;
  bool keeps_l0c = false;  ///< The other vector core has to wait until this one's next job.
  bool shared = false;     ///< It runs once, when both vector cores have asked for it.
};

/// Gives the ticket of the job's last answer.
int64_t ask(const ascendc::Call& call, Connection& connection, Job job);
void await_answer(const ascendc::Call& call, Connection& connection, int64_t ticket);

/// The `bytes` bytes of GM that `staging` stands for, taken from this core's share of the system workspace.
Operand staging_area(const ascendc::Call& call, Connection& connection, MatmulState::Staging& staging, DType dtype,
                     int64_t bytes);

}  // namespace jumar::library
