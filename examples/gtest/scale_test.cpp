#include "scale.h"

#include <acl/acl.h>
#include <gtest/gtest.h>
#include <jumar/testing.h>

#include <vector>

namespace {

/// Scales the first `count` values. The status is an error if the launch has a hazard.
aclError scale_on_device(std::vector<float>& values, uint32_t count, float factor) {
  const size_t bytes = values.size() * sizeof(float);
  void* device = nullptr;
  aclrtMalloc(&device, bytes, ACL_MEM_MALLOC_HUGE_FIRST);
  aclrtMemcpy(device, bytes, values.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE);
  scale(nullptr, static_cast<float*>(device), count, factor);
  const aclError status = aclrtSynchronizeStream(nullptr);
  aclrtMemcpy(values.data(), bytes, device, bytes, ACL_MEMCPY_DEVICE_TO_HOST);
  aclrtFree(device);
  return status;
}

TEST(Scale, MultipliesEachValue) {
  std::vector<float> values(64, 1.5f);
  EXPECT_EQ(scale_on_device(values, 64, 2.0f), ACL_SUCCESS);
  EXPECT_EQ(values, std::vector<float>(64, 3.0f));

  const jumar::testing::Report report = jumar::testing::take_report();
  ASSERT_EQ(report.launches.size(), 1u);
  EXPECT_GT(report.launches[0].estimated_us, 0);
  EXPECT_TRUE(report.diagnostics.empty());
}

TEST(Scale, GoesOutOfBoundsWithTooLargeACount) {
  std::vector<float> values(64);
  EXPECT_NE(scale_on_device(values, 128, 2.0f), ACL_SUCCESS);

  const jumar::testing::Report report = jumar::testing::take_report();
  ASSERT_FALSE(report.diagnostics.empty());
  EXPECT_EQ(report.diagnostics[0].code, "out-of-bounds");
  EXPECT_NE(report.diagnostics[0].file.find("scale.asc"), std::string::npos);
}

}  // namespace
