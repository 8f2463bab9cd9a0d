#include "exec/executable.h"

#include <algorithm>

#include "ir/verify.h"
#include "ir/walk.h"
#include "support/check.h"

namespace jumar::exec {

namespace {

std::vector<bool> tensors_read(const ir::Kernel& kernel) {
  std::vector<bool> by_buffer(kernel.buffers.size());
  bool has_atomics = false;
  ir::for_each_stmt(kernel.body, [&](const ir::Stmt& stmt) {
    has_atomics |= stmt.as<ir::Instr>() != nullptr && stmt.as<ir::Instr>()->op == Op::SetAtomic;
    ir::for_each_reference(stmt, [&](const ir::Reference& reference) {
      if (reference.access != Access::Write) by_buffer[static_cast<size_t>(kernel.root(reference.buffer))] = true;
    });
  });
  std::vector<bool> by_tensor;
  for (const ir::Param& param : kernel.params) {
    if (const auto* id = std::get_if<ir::BufferId>(&param))
      by_tensor.push_back(has_atomics || by_buffer[static_cast<size_t>(*id)]);
  }
  return by_tensor;
}

}  // namespace

class Executable::BoundProgram final : public device::Program {
 public:
  BoundProgram(const Executable& executable, const Binding& binding) : executable_(executable) {
    const ir::Kernel& kernel = executable.kernel_;
    const auto is_tensor = [](const ir::Param& param) { return std::holds_alternative<ir::BufferId>(param); };
    JUMAR_CHECK(std::ssize(binding.tensors) == std::count_if(kernel.params.begin(), kernel.params.end(), is_tensor),
                "the binding is of another kernel");
    for (const LaunchTensor& tensor : binding.tensors) tensor_bytes_.push_back(tensor.bytes);
    for (size_t side = 0; side < registers_.size(); ++side) {
      registers_[side] = executable.code_[side].registers;
      for (const auto& [var, reg] : executable.code_[side].arguments) {
        JUMAR_CHECK(binding.values.contains(var), "the binding is of another kernel");
        registers_[side][reg] = to_register(kernel[var].dtype, binding.values.at(var));
      }
    }
  }

  device::BlockShape shape() const override { return executable_.shape_; }

  device::Language language() const override {
    return executable_.kernel_.dialect == ir::Dialect::Npuir ? device::Language::TileLangNpuir
                                                             : device::Language::TileLangAscendC;
  }

  bool may_read_scalars() const override {
    const auto reads = [](const Template& it) { return it.instruction.op == Op::GetValue; };
    return std::any_of(executable_.code_.begin(), executable_.code_.end(), [&](const CoreCode& code) {
      return std::any_of(code.templates.begin(), code.templates.end(), reads);
    });
  }

  bool follows_scalars() const override { return true; }
  bool may_read(size_t tensor) const override { return executable_.is_read_.at(tensor); }

  void run(device::Core& core) const override {
    const auto side = static_cast<size_t>(core.id().kind);
    interpret(executable_.code_[side], registers_[side], executable_.places_, tensor_bytes_, core);
  }

  device::SiteInfo describe(Site site) const override { return executable_.places_.at(site).info; }

 private:
  const Executable& executable_;
  std::array<std::vector<uint64_t>, 2> registers_;
  std::vector<uint64_t> tensor_bytes_;
};

Executable::Executable(ir::Kernel kernel) : kernel_(std::move(kernel)) {
  if (const ir::Facts missing = ir::kExecutable - kernel_.facts; !missing.empty()) {
    fail(Code::InvalidKernel, kernel_.loc,
         cat("kernel `", kernel_.name, "` cannot run yet: it lacks the facts ", join(missing, ", ")),
         "compile it first");
  }
  ir::verify(kernel_);

  is_read_ = tensors_read(kernel_);
  places_.push_back({.info = {.loc = kernel_.loc}});  // Site 0, where the device has no instruction to point at
  for (CoreCode& code : code_) code = compile_core(kernel_, {}, places_);
  for (const ir::Stmt& stmt : kernel_.body) {
    const ir::OnCore& side = *stmt.as<ir::OnCore>();
    code_[static_cast<size_t>(side.core)] = compile_core(kernel_, side.body, places_);
    shape_.cube |= side.core == CoreKind::Cube;
  }
  // A kernel with no code still has one idle core, so that its unwritten outputs are reported.
  shape_.vectors = kernel_.body.empty() ? 1 : kernel_.vector_cores;
}

std::unique_ptr<device::Program> Executable::program(const Binding& binding) const {
  return std::make_unique<BoundProgram>(*this, binding);
}

LaunchResult Executable::launch(const Binding& binding, std::span<const uintptr_t> addresses,
                                const LaunchOptions& options) const {
  if (binding.blocks == 0) return {};
  return jumar::launch(BoundProgram(*this, binding), binding.blocks, binding.tensors_at(addresses), options);
}

}  // namespace jumar::exec
