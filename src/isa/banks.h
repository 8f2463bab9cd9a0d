/// UB's banks. Its 32-byte blocks are dealt in turn to 16 groups, and each 64 KiB of it has a bank of its own in every
/// group. A group gives one block and takes one block a cycle, but one bank cannot do both.
#pragma once

#include "isa/machine.h"

namespace jumar {

inline constexpr int kBankGroups = 16;
inline constexpr int kBankTurnBytes = kBankGroups * kBlockBytes;  ///< Addresses this far apart are in one group.
inline constexpr int kBankShift = 16;  ///< The bits of an address from here up pick the bank within its group.

}  // namespace jumar
