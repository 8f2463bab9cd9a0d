/// What host code may ask about the chip. The answers come from the record of the chip that `--soc` names.
#pragma once

#include <cstdint>
#include <string>

namespace jumar {
struct Chip;
}

enum class NpuArch : uint32_t {
  DAV_1001 = 1001,
  DAV_2002 = 2002,
  DAV_2201 = 2201,
  DAV_3002 = 3002,
  DAV_3003 = 3003,
  DAV_3102 = 3102,
  DAV_3113 = 3113,
  DAV_3510 = 3510,
  DAV_5102 = 5102,
  DAV_RESV = 0xffff,
};

namespace fe {

enum class LocalMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, FB, BT, RESERVED };

class PlatFormInfos {
 public:
  /// Of the chip of this run.
  PlatFormInfos();
  explicit PlatFormInfos(const jumar::Chip& chip) : chip_(&chip) {}

  uint32_t GetCoreNum() const;
  uint32_t GetCoreNumByType(const std::string& type) const;
  void SetCoreNumByCoreType(const std::string& type);
  void GetLocalMemSize(const LocalMemType& memory, uint64_t& bytes) const;
  /// An entry of the vendor's platform file, such as `cube_core_cnt` of `SoCInfo`.
  bool GetPlatformRes(const std::string& section, const std::string& key, std::string& value) const;
  bool GetPlatformResWithLock(const std::string& section, const std::string& key, std::string& value) const;

  const jumar::Chip& chip() const { return *chip_; }

 private:
  const jumar::Chip* chip_;
  bool counts_cube_cores_ = false;
};

}  // namespace fe

namespace platform_ascendc {

enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, FB, BT, RESERVED };
enum class ReservedSize { RESERVED_SIZE_8K, RESERVED_SIZE_16K, RESERVED_SIZE_32K };
enum class SocVersion {
  ASCEND910,
  ASCEND910B,
  ASCEND310P,
  ASCEND310B,
  ASCEND950,
  ASCEND910_55,
  AS31XM1,
  ASCEND031,
  ASCEND035,
  ASCEND310,
  ASCEND610,
  ASCEND610Lite,
  ASCEND910_93,
  BS9SX1A,
  BS9SX2A,
  HI3796CV300CS,
  HI3796CV300ES,
  MC61AM21A,
  MC62,
  SD3403,
  KIRINX90,
  KIRIN9030,
  MC32DM11A,
  ASCEND350,
  ASCEND910_95 = ASCEND950,
  RESERVED_VERSION = 99999,
};

class PlatformAscendC {
 public:
  explicit PlatformAscendC(fe::PlatFormInfos* platform) : platform_(platform) {}

  uint32_t GetCoreNum() const;
  uint32_t GetCoreNumAic() const;
  uint32_t GetCoreNumAiv() const;
  uint32_t GetCoreNumVector() const;
  uint32_t CalcTschNumBlocks(uint32_t slices, uint32_t cube_cores, uint32_t vector_cores) const;
  uint32_t CalcTschBlockDim(uint32_t slices, uint32_t cube_cores, uint32_t vector_cores) const;
  uint32_t GetLibApiWorkSpaceSize() const;
  uint32_t GetResCubeGroupWorkSpaceSize() const;
  uint32_t GetResGroupBarrierWorkSpaceSize() const;
  /// As the vendor's does, it keeps back 256 bytes of UB and of L1.
  void GetCoreMemSize(const CoreMemType& memory, uint64_t& bytes) const;
  void ReserveLocalMemory(ReservedSize size);
  /// ASCEND910B on the A3 too, as the vendor's.
  SocVersion GetSocVersion() const;
  NpuArch GetCurNpuArch() const;

 private:
  fe::PlatFormInfos* platform_;
  uint32_t reserved_ub_bytes_ = 0;
};

class PlatformAscendCManager {
 public:
  /// Null for a name that is not an A2 or A3 chip's. The first call that succeeds decides for the process.
  static PlatformAscendC* GetInstance(const char* soc = nullptr);
};

}  // namespace platform_ascendc
