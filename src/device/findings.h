/// The one place where diagnostics are merged: a fault is reported once, however many blocks and trips repeat it.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "isa/instruction.h"
#include "support/diagnostic.h"

namespace jumar::device {

class Findings {
 public:
  /// Reports with equal keys are one fault.
  struct Key {
    Code code;
    Site site = 0;
    Site other_site = 0;
    uint64_t detail = 0;  ///< Tells apart faults of one code at the same sites.

    auto operator<=>(const Key&) const = default;
  };

  explicit Findings(int block = 0) : block_(block) {}

  bool has(const Key& key) const { return found_.contains(key); }

  /// `word` returns the Diagnostic. It is called for a fault's first occurrence only, on the launching thread, after
  /// the last block has ended but while observers are alive: capture by value anything that changes.
  template <typename Word>
  void report(const Key& key, Word word) {
    if (!has(key)) found_.emplace(key, Finding{block_, found_.size(), std::move(word)});
  }

  /// Of two equal faults, keeps the lower block's.
  void absorb(Findings&& other);

  /// The faults of blocks up to `last_block`, in block and then program order. Sites that share their source lines
  /// (an unrolled loop, a library routine) give one diagnostic.
  std::vector<Diagnostic> diagnostics(int last_block) const;

 private:
  struct Finding {
    int block;
    size_t order;
    std::function<Diagnostic()> word;
  };

  int block_;
  std::map<Key, Finding> found_;
};

}  // namespace jumar::device
