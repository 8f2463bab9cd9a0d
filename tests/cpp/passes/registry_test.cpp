#include "passes/registry.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace jumar::passes {
namespace {

std::string refusal_of(const std::vector<Pass>& passes) {
  try {
    check_order(passes, {});
  } catch (const DiagnosticError& error) {
    return error.diagnostic().message;
  }
  return {};
}

bool names(const std::string& message, const Pass& pass) {
  return message.find('`' + std::string(pass.name) + '`') != std::string::npos;
}

TEST(Registry, ThePipelineKeepsToItsDeclarations) { EXPECT_EQ(refusal_of({pipeline().begin(), pipeline().end()}), ""); }

TEST(Registry, SwappingNeighboursThatDependOnEachOtherIsRefusedNamingBoth) {
  for (size_t i = 0; i + 1 < pipeline().size(); ++i) {
    std::vector<Pass> passes(pipeline().begin(), pipeline().end());
    std::swap(passes[i], passes[i + 1]);
    const std::string refusal = refusal_of(passes);
    const bool depends = !facts_between(pipeline()[i], pipeline()[i + 1]).empty();
    EXPECT_EQ(names(refusal, passes[i]) && names(refusal, passes[i + 1]), depends) << passes[i].name << ": " << refusal;
  }
}

TEST(Registry, LeavingOutAProducerIsRefusedNamingItAndItsConsumer) {
  std::vector<Pass> passes(pipeline().begin(), pipeline().end());
  std::erase_if(passes, [](const Pass& pass) { return pass.name == "plan_memory"; });
  EXPECT_EQ(refusal_of(passes), "the pass `insert_sync` needs `addressed`, which `plan_memory` has not given");
}

}  // namespace
}  // namespace jumar::passes
