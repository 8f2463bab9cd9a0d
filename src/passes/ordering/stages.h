/// Recognises the stages of a software pipeline, whether `skew_stages` or the script wrote it.
#pragma once

#include <map>

#include "passes/ordering/body.h"

namespace jumar::passes::ordering {

/// Two arms of a loop's body. The second runs on just those trips that come `lag` after one on which the first ran, so
/// a flag may be set in one and waited for in the other.
struct StagePair {
  ArmId first;
  ArmId second;
  int lag;
};

class Stages {
 public:
  Stages(Symbolic& symbolic, const Body& body);

  bool any() const { return margins_.size() > 1; }
  /// The most trips by which one step can follow another.
  int64_t farthest(int earlier, int later) const;
  /// If both touches are in stages, and reach the same version of a buffer there, which no trip in between takes.
  std::optional<StagePair> passing_version(const Touch& in_first, const Touch& in_second) const;

 private:
  /// How many of the loop's first and last trips skip an arm.
  struct Margins {
    int64_t first = 0;
    int64_t last = 0;
  };
  Margins margins_at(int step) const;
  bool narrow(Margins& margins, const ir::Expr& condition) const;

  Symbolic& symbolic_;
  const Body& body_;
  std::map<ArmId, Margins> margins_;
};

}  // namespace jumar::passes::ordering
