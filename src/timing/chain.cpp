#include "timing/chain.h"

#include <algorithm>

namespace jumar::timing {
namespace {

constexpr uint32_t kLongestChain = 1024;

}  // namespace

struct Chain::Link {
  std::shared_ptr<const Link> before;
  std::unique_ptr<const Sum> summed;  ///< In place of `before`.
  uint32_t length;
  uint32_t site;
  double cycles;
  Mark mark;
};

Chain Chain::then(uint32_t site, double cycles, Mark mark, int lasting_blocks) const {
  const uint32_t length = last_ ? last_->length + 1 : 1;
  Chain longer;
  longer.last_ = length <= kLongestChain ? std::make_shared<Link>(last_, nullptr, length, site, cycles, mark)
                                         : std::make_shared<Link>(nullptr, std::make_unique<Sum>(sum(lasting_blocks)),
                                                                  1, site, cycles, mark);
  return longer;
}

Chain::Sum Chain::sum(int lasting_blocks) const {
  Sum sum;
  int latest_block = -1;
  const auto add_mark = [&](const Mark& mark) {
    if (latest_block < 0) latest_block = mark.block;
    if (mark.block >= 0 && (mark.block == latest_block || mark.block < lasting_blocks)) sum.marks.push_back(mark);
  };
  const auto add_cycles = [&](size_t site, double cycles) {
    if (site >= sum.cycles.size()) sum.cycles.resize(site + 1);
    sum.cycles[site] += cycles;
  };
  for (const Link* link = last_.get(); link != nullptr; link = link->before.get()) {
    add_cycles(link->site, link->cycles);
    add_mark(link->mark);
    if (!link->summed) continue;
    for (size_t site = 0; site < link->summed->cycles.size(); ++site) add_cycles(site, link->summed->cycles[site]);
    std::ranges::for_each(link->summed->marks, add_mark);
  }
  return sum;
}

}  // namespace jumar::timing
