#include <map>
#include <mutex>
#include <optional>

#include "isa/chip.h"
#include "support/arithmetic.h"
#include "support/diagnostic.h"
#include "support/text.h"
#include "tiling/platform/platform_ascendc.h"

/// Each process that runs host code says which chip it stands for.
extern "C" [[gnu::weak]] const char* aclrtGetSocName();

namespace {

using jumar::cat;
using jumar::Mem;

constexpr uint64_t kKiB = 1 << 10;
constexpr uint64_t kMiB = 1 << 20;
constexpr uint64_t kKeptBackBytes = 256;

const jumar::Chip& chip_of_this_run() {
  const char* name = aclrtGetSocName != nullptr ? aclrtGetSocName() : nullptr;
  return name != nullptr ? jumar::find_chip(name) : jumar::default_chip();
}

uint64_t bytes_of(const jumar::Chip& chip, fe::LocalMemType memory) {
  switch (memory) {
    case fe::LocalMemType::L0_A: return chip.capacity(Mem::L0A);
    case fe::LocalMemType::L0_B: return chip.capacity(Mem::L0B);
    case fe::LocalMemType::L0_C: return chip.capacity(Mem::L0C);
    case fe::LocalMemType::L1: return chip.capacity(Mem::L1);
    case fe::LocalMemType::UB: return chip.capacity(Mem::UB);
    case fe::LocalMemType::L2: return chip.l2_mib * kMiB;
    case fe::LocalMemType::HBM: return chip.hbm_gib * kKiB * kMiB;
    case fe::LocalMemType::FB: return chip.capacity(Mem::FB);
    case fe::LocalMemType::BT: return chip.capacity(Mem::BT);
    case fe::LocalMemType::RESERVED: break;
  }
  return 0;
}

}  // namespace

namespace fe {

PlatFormInfos::PlatFormInfos() : PlatFormInfos(chip_of_this_run()) {}

uint32_t PlatFormInfos::GetCoreNum() const { return counts_cube_cores_ ? chip_->cube_cores : chip_->vector_cores; }

uint32_t PlatFormInfos::GetCoreNumByType(const std::string& type) const {
  return type == "VectorCore" ? chip_->vector_cores : chip_->cube_cores;
}

void PlatFormInfos::SetCoreNumByCoreType(const std::string& type) { counts_cube_cores_ = type != "VectorCore"; }

void PlatFormInfos::GetLocalMemSize(const LocalMemType& memory, uint64_t& bytes) const {
  bytes = bytes_of(*chip_, memory);
}

bool PlatFormInfos::GetPlatformRes(const std::string& section, const std::string& key, std::string& value) const {
  const auto size = [&](LocalMemType memory) { return cat(bytes_of(*chip_, memory)); };
  const std::map<std::string, std::string> entries = {
      {"version.SoC_version", cat("Ascend", chip_->name)},
      {"version.Short_SoC_version", chip_->family == "A2" ? "Ascend910B" : "Ascend910_93"},
      {"version.NpuArch", "2201"},
      {"SoCInfo.core_type_list", "CubeCore,VectorCore"},
      {"SoCInfo.ai_core_cnt", cat(chip_->cube_cores)},
      {"SoCInfo.cube_core_cnt", cat(chip_->cube_cores)},
      {"SoCInfo.vector_core_cnt", cat(chip_->vector_cores)},
      {"SoCInfo.l2_size", size(LocalMemType::L2)},
      {"AICoreSpec.cube_freq", cat(chip_->clock_mhz)},
      {"AICoreSpec.ub_size", size(LocalMemType::UB)},
      {"AICoreSpec.ubblock_size", cat(jumar::kBlockBytes)},
      {"AICoreSpec.l1_size", size(LocalMemType::L1)},
      {"AICoreSpec.l0_a_size", size(LocalMemType::L0_A)},
      {"AICoreSpec.l0_b_size", size(LocalMemType::L0_B)},
      {"AICoreSpec.l0_c_size", size(LocalMemType::L0_C)},
      {"AICoreSpec.bt_size", size(LocalMemType::BT)},
      {"AICoreSpec.fb0_size", size(LocalMemType::FB)},
  };
  const auto found = entries.find(cat(section, '.', key));
  if (found != entries.end()) value = found->second;
  return found != entries.end();
}

bool PlatFormInfos::GetPlatformResWithLock(const std::string& section, const std::string& key,
                                           std::string& value) const {
  return GetPlatformRes(section, key, value);
}

}  // namespace fe

namespace platform_ascendc {

uint32_t PlatformAscendC::GetCoreNum() const { return platform_->GetCoreNum(); }
uint32_t PlatformAscendC::GetCoreNumAic() const { return platform_->chip().cube_cores; }
uint32_t PlatformAscendC::GetCoreNumAiv() const { return platform_->chip().vector_cores; }
uint32_t PlatformAscendC::GetCoreNumVector() const { return 0; }
uint32_t PlatformAscendC::GetLibApiWorkSpaceSize() const { return 16 * kMiB; }
uint32_t PlatformAscendC::GetResCubeGroupWorkSpaceSize() const { return kMiB; }
uint32_t PlatformAscendC::GetResGroupBarrierWorkSpaceSize() const { return kMiB; }
SocVersion PlatformAscendC::GetSocVersion() const { return SocVersion::ASCEND910B; }
NpuArch PlatformAscendC::GetCurNpuArch() const { return NpuArch::DAV_2201; }

uint32_t PlatformAscendC::CalcTschNumBlocks(uint32_t slices, uint32_t cube_cores, uint32_t vector_cores) const {
  if (cube_cores == 0 || cube_cores > vector_cores) return slices;
  const uint32_t vectors_per_block = vector_cores / cube_cores;
  const auto blocks = static_cast<uint32_t>(jumar::ceil_div(slices, vectors_per_block));
  return vectors_per_block == 2 && blocks > cube_cores ? 0 : blocks;
}

uint32_t PlatformAscendC::CalcTschBlockDim(uint32_t slices, uint32_t cube_cores, uint32_t vector_cores) const {
  return CalcTschNumBlocks(slices, cube_cores, vector_cores);
}

void PlatformAscendC::GetCoreMemSize(const CoreMemType& memory, uint64_t& bytes) const {
  platform_->GetLocalMemSize(static_cast<fe::LocalMemType>(memory), bytes);
  if (memory == CoreMemType::L1) bytes -= kKeptBackBytes;
  if (memory == CoreMemType::UB) bytes -= kKeptBackBytes + reserved_ub_bytes_;
}

void PlatformAscendC::ReserveLocalMemory(ReservedSize size) { reserved_ub_bytes_ = 8 * kKiB << static_cast<int>(size); }

PlatformAscendC* PlatformAscendCManager::GetInstance(const char* soc) {
  static std::mutex mutex;
  static std::optional<fe::PlatFormInfos> platform;
  static std::optional<PlatformAscendC> instance;
  const std::scoped_lock lock(mutex);
  try {
    if (!instance) instance.emplace(&platform.emplace(soc != nullptr ? jumar::find_chip(soc) : chip_of_this_run()));
  } catch (const jumar::DiagnosticError&) {
    return nullptr;
  }
  return &*instance;
}

}  // namespace platform_ascendc
