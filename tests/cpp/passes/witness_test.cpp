/// The compiler's synchronisation, judged by the checker and by both of its independent witnesses.
#include <gtest/gtest.h>

#include <random>

#include "exec/executable.h"
#include "hazards/witnesses.h"
#include "ir/text.h"
#include "passes/pipeline.h"
#include "support/text.h"

namespace jumar {
namespace {

constexpr std::string_view kKernels[] = {
    // A loop with a branch, and a tail that is padded.
    R"(input %x: f32[6, 40]
       output %y: f32[6, 40]
       local %a: ub f32[48]
       local %b: ub f32[48]
       vector_cores 2 as %v
       for %i in 0..3 {
         copy %a, %x[%v * 3 + %i, 0:+48]; 0.0 with clip
         if %i != 1 {
           map (%j < 48) %a[%j] = %a[%j] * %a[%j]
         }
         map (%j < 48) %b[%j] = %a[%j] + 1.0
         copy %y[%v * 3 + %i, 0:+48], %b with clip
       })",
    // Scratch, a broadcast and the scalar unit.
    R"(input %x: f32[4, 80]
       output %y: f32[4, 80]
       local %a: ub f32[4, 80]
       local %m: ub f32[4, 1]
       vector_cores 1
       copy %a, %x
       reduce_max %m, %a
       map (%i < 4, %j < 80) %a[%i, %j] = (%a[%i, %j] - %m[%i, 0]) * %m[0, 0]
       copy %y, %a)",
    // Data goes both ways between the cube and the vector cores, round a loop.
    R"(input %x: f16[32, 16]
       input %w: f16[16, 16]
       output %y: f32[32, 16]
       local %u: ub f16[16, 16]
       local %a: l1 f16[16, 16]
       local %b: l1 f16[16, 16]
       local %c: l0c f32[16, 16]
       local %r: ub f32[16, 16]
       vector_cores 1
       copy %b, %w
       for %i in 0..2 {
         copy %u, %x[%i * 16:+16, :]
         copy %a, %u
         gemm %c, %a, %b; true
         copy %r, %c
         copy %y[%i * 16:+16, :], %r
       })",
};

TEST(Witnesses, AgreeOnCompiledKernelsAndTheirMutants) {
  for (const std::string_view body : kKernels) {
    SCOPED_TRACE(body);
    const ir::Kernel source =
        ir::parse(cat("kernel @k {\nswitches auto_sync, auto_split, auto_cross_sync\n", body, "\n}"), "test");
    const exec::Executable executable(passes::compile(source, {}).kernel);

    std::vector<exec::Argument> arguments;
    for (const ir::Buffer& buffer : source.buffers) {
      if (buffer.role != ir::BufferRole::Input) continue;
      arguments.emplace_back(
          exec::TensorArgument{cat(buffer.dtype), {*buffer.shape[0].as_int(), *buffer.shape[1].as_int()}});
    }
    const exec::Binding binding = exec::bind(executable.kernel(), arguments);
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
    std::vector<witness::Bytes> memory;
    std::vector<uintptr_t> addresses;
    for (const LaunchTensor& tensor : binding.tensors) {
      // Bytes below 0x40 make finite numbers in either float type.
      for (std::byte& byte : memory.emplace_back(tensor.bytes)) byte = static_cast<std::byte>(0x30 + random() % 16);
      addresses.push_back(reinterpret_cast<uintptr_t>(memory.back().data()));
    }

    witness::Tally tally;
    witness::expect_agreement_on_mutants(*executable.program(binding), binding.blocks, binding.tensors_at(addresses),
                                         tally);
    EXPECT_GT(tally.races, 2);
    EXPECT_GT(tally.changed_by_delays, 0);
  }
}

}  // namespace
}  // namespace jumar
