/// The parts of an Atlas A2 or A3 core. Everything here is documented by the vendor unless marked otherwise.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "support/enum_set.h"

namespace jumar {

enum class CoreKind : uint8_t { Cube, Vector };

/// BT holds an Mmad's bias, and FB a Fixpipe's scales. VR stands for the vector unit's result registers: as a memory,
/// they are checked like one.
enum class Mem : uint8_t { GM, UB, L1, L0A, L0B, L0C, BT, FB, VR };
inline constexpr int kMemCount = 9;
using Mems = EnumSet<Mem>;

/// `All` is no pipe: it stands only in a barrier.
enum class Pipe : uint8_t { S, V, M, MTE1, MTE2, MTE3, FIX, All };
inline constexpr int kPipeCount = 7;
using Pipes = EnumSet<Pipe>;
inline constexpr std::string_view kPipeNames[kPipeCount + 1] = {"S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX", "ALL"};

inline constexpr int kBlockBytes = 32;  ///< The unit of UB and L1 addresses, strides and bursts.
inline constexpr int kBlocksPerRepeat = 8;
inline constexpr int kRepeatBytes = kBlockBytes * kBlocksPerRepeat;
inline constexpr int kMaxRepeats = 255;
inline constexpr int kFractalRows = 16;  ///< A fractal is 16 rows of one block; in L0C, 16 by 16 elements.
inline constexpr int kFractalBytes = kFractalRows * kBlockBytes;
inline constexpr int kSortRecordBytes = 8;  ///< A score and its index, as Sort32 writes them.
inline constexpr int kEventIds = 8;         ///< Flags for each ordered pair of pipes.
inline constexpr int kCrossCoreIds = 16;
inline constexpr int kCrossCoreCounterMax = 15;
inline constexpr int kFirstSyncAllId = 11;         ///< SyncAll uses the cross-core ids from here up.
inline constexpr int kCacheLineBytes = 64;         ///< Of the scalar unit's data cache.
inline constexpr int kLibraryScratchBytes = 8192;  ///< At the top of UB; the vendor's Select overwrites them.
inline constexpr int kMaxBlocks = 65535;

/// An Mmad of fewer result fractals than this can overtake the previous one into the same L0C.
inline constexpr int kMmadSelfOrderingFractals = 10;

std::string_view name_of(CoreKind kind);
std::string_view name_of(Mem mem);
std::string_view name_of(Pipe pipe);
/// Both ignore case, and `parse_pipe` a leading "PIPE_".
std::optional<Mem> parse_mem(std::string_view name);
std::optional<Pipe> parse_pipe(std::string_view name);

constexpr Pipes pipes_of(CoreKind kind) {
  if (kind == CoreKind::Vector) return {Pipe::S, Pipe::V, Pipe::MTE2, Pipe::MTE3};
  return {Pipe::S, Pipe::M, Pipe::MTE1, Pipe::MTE2, Pipe::MTE3, Pipe::FIX};
}

/// The kind of core that has this memory; none for GM.
constexpr std::optional<CoreKind> owner_of(Mem mem) {
  if (mem == Mem::GM) return std::nullopt;
  return mem == Mem::UB || mem == Mem::VR ? CoreKind::Vector : CoreKind::Cube;
}

/// Where buffers may start. L0C needs only 64 bytes, but 1024 as the result of an Mmad.
constexpr int buffer_alignment(Mem mem) {
  constexpr int kBytes[kMemCount] = {1, kBlockBytes, kBlockBytes, kFractalBytes, kFractalBytes, 1024, 64, 128, 16};
  return kBytes[static_cast<int>(mem)];
}

/// Whether a core of this kind has flags from one pipe to the other.
bool has_flags(CoreKind kind, Pipe from, Pipe to);

/// The pipe that moves data between two memories; none where the chip has no such path.
std::optional<Pipe> transfer_pipe(Mem from, Mem to);

}  // namespace jumar
