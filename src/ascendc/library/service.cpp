#include "ascendc/library/service.h"

#include <algorithm>
#include <deque>

#include "support/arithmetic.h"
#include "support/text.h"

namespace jumar::library {
namespace {

/// Assumed: what either side spends on the scalar unit to write or read a message.
constexpr uint32_t kMessageOps = 100;

/// A job with no work closes the connection.
struct Request {
  int client;
  Site site;
  Job job;
};

void post(const ascendc::Call& call, Job job) {
  call.run.count_scalar_ops(kMessageOps);
  const auto client = static_cast<int>(call.run.state.subblock);
  call.run.core.send(call.site, Pipe::MTE3, 0, std::make_shared<Request>(Request{client, call.site, std::move(job)}));
}

class Server {
 public:
  explicit Server(const ascendc::Call& call) : call_(call), clients_(static_cast<int>(call.run.state.vectors)) {}

  void run() {
    for (int open = clients_; open > 0;) {
      const auto next = std::ranges::find_if(backlog_, [&](const auto& request) { return may_start(*request); });
      if (next == backlog_.end()) {
        backlog_.push_back(std::static_pointer_cast<const Request>(call_.run.core.receive(call_.site)));
        continue;
      }
      const std::shared_ptr<const Request> request = std::move(*next);
      backlog_.erase(next);
      const bool shared = request->job.shared && clients_ > 1;
      if (shared) backlog_.erase(oldest_of(1));
      holder_ = request->job.keeps_l0c ? std::optional(request->client) : std::nullopt;
      if (!request->job.work) {
        --open;
        continue;
      }
      call_.run.count_scalar_ops(kMessageOps);
      request->job.work(call_.run, [&] {
        call_.run.core.send(request->site, Pipe::FIX, request->client, nullptr);
        if (shared) call_.run.core.send(request->site, Pipe::FIX, 1, nullptr);
      });
    }
  }

 private:
  using Backlog = std::deque<std::shared_ptr<const Request>>;

  Backlog::iterator oldest_of(int client) {
    return std::ranges::find_if(backlog_, [&](const auto& request) { return request->client == client; });
  }

  bool may_start(const Request& request) {
    if (holder_.value_or(request.client) != request.client || oldest_of(request.client)->get() != &request)
      return false;
    if (!request.job.shared || clients_ == 1) return true;
    const auto partner = oldest_of(1);
    return request.client == 0 && partner != backlog_.end() && (*partner)->job.shared;
  }

  const ascendc::Call& call_;
  int clients_;
  Backlog backlog_;
  std::optional<int> holder_;
};

}  // namespace

bool connect(const void* site, Connection& connection) {
  const ascendc::Call call(site);
  const abi::CoreState& core = call.run.state;
  if (!core.mixed && !core.cube) {
    fail(Code::InvalidKernel, call.run.loc_of(call.site),
         "Matmul needs a cube core, and this kernel has only vector cores", "declare the kernel `__mix__(1, 2)`");
  }
  if (!core.mixed) {
    fail(Code::InvalidKernel, call.run.loc_of(call.site),
         "Matmul would wait for vector cores, and this kernel has none",
         "define ASCENDC_CUBE_ONLY before including Matmul's header, or declare the kernel `__mix__(1, 2)`");
  }
  connection.open = !core.cube;
  if (!core.cube) return false;
  Server(call).run();
  return true;
}

void disconnect(const void* site, Connection& connection) {
  if (std::exchange(connection.open, false)) post(ascendc::Call(site), {});
}

int64_t ask(const ascendc::Call& call, Connection& connection, Job job) {
  connection.asked += job.answers;
  post(call, std::move(job));
  return connection.asked;
}

void await_answer(const ascendc::Call& call, Connection& connection, int64_t ticket) {
  for (; connection.answered < ticket; ++connection.answered) call.run.core.receive(call.site);
}

Operand staging_area(const ascendc::Call& call, Connection& connection, MatmulState::Staging& staging, DType dtype,
                     int64_t bytes) {
  const abi::CoreState& core = call.run.state;
  const auto tensors = call.run.program.tensors();
  // An operator's launch has a tensor apart for it, and a program's has it in one of its own.
  auto holder = std::ranges::find(tensors, "system workspace", &LaunchTensor::name);
  const auto* address =
      holder != tensors.end() ? holder->data : reinterpret_cast<const std::byte*>(core.system_workspace);
  holder = std::ranges::find_if(tensors, [&](const LaunchTensor& tensor) {
    return address >= tensor.data && address < tensor.data + tensor.bytes;
  });
  if (holder == tensors.end()) {
    fail(Code::InvalidKernel, call.run.loc_of(call.site),
         "Matmul passes tensors in UB through the system workspace, and this launch has none",
         "give the kernel a `__kfc_workspace__` parameter of at least GetLibApiWorkSpaceSize() bytes");
  }
  const int64_t offset = address - holder->data;
  const int64_t usable = std::min<int64_t>(AscendC::RESERVED_WORKSPACE, static_cast<int64_t>(holder->bytes) - offset);
  const int64_t share = round_down(usable / (core.blocks * core.vectors), kFractalBytes);
  if (bytes > staging.bytes) {
    staging.bytes = round_up(bytes, kFractalBytes);
    staging.offset = connection.staged_bytes += staging.bytes;
  }
  if (connection.staged_bytes > share) {
    fail(Code::Capacity, call.run.loc_of(call.site),
         cat("Matmul needs ", plural(connection.staged_bytes, "byte"),
             " of the system workspace on each vector core, and has ", with_commas(share)),
         "launch fewer blocks, or keep its operands in GM");
  }
  // From the end downwards, since kernels with a `__kfc_workspace__` keep their own data at its start.
  const uint64_t begin = call.run.core.tensor_addresses()[holder - tensors.begin()];
  const int64_t end = offset + round_down(usable, kFractalBytes) - (core.block * core.vectors + core.subblock) * share;
  return {Mem::GM, dtype, begin + end - staging.offset, begin, begin + holder->bytes};
}

}  // namespace jumar::library
