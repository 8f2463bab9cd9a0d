/// A worker's fatal signals.
#pragma once

#include <string>

#include "isa/instruction.h"
#include "support/diagnostic.h"

namespace jumar::ascendc {

struct Fault {
  int signal = 0;
  Site site = 0;                  ///< As `site_of_fault` gives it.
  const void* address = nullptr;  ///< That a bad access was to.
};

/// `last_words` is called once, from the signal handler, and then the process ends.
void catch_crashes(void (*last_words)(const Fault&));

/// `who` is "the kernel" or "the host program". The caller adds the place.
Diagnostic describe_crash(std::string_view who, int signal);

}  // namespace jumar::ascendc
