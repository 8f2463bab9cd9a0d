#include "driver/marks.h"

#include <gtest/gtest.h>

#include <vector>

namespace jumar::driver {
namespace {

OperatorMarks marks_in(const std::vector<std::string_view>& sources) { return marks_of(sources); }

TEST(Marks, AreFoundInCodeAlone) {
  EXPECT_TRUE(marks_in({"", "ASCENDC_TPL_ARGS_DECL(Op);"}).lists_template_arguments);
  EXPECT_TRUE(marks_in({"#define GO REGIST_MATMUL_OBJ_STATIC(pipe)"}).registers_matmul);
  EXPECT_TRUE(marks_in({"char quote = '\"'; /* \" */ REGIST_MATMUL_OBJ(pipe);"}).registers_matmul);
  const OperatorMarks none = marks_in({"// ASCENDC_TPL_ARGS_DECL\nlog(\"call REGIST_MATMUL_OBJ first\");"});
  EXPECT_FALSE(none.lists_template_arguments || none.registers_matmul);
}

TEST(Marks, TheRegisteredStructMayBeInAnotherFile) {
  const std::string_view kernel = "REGISTER_TILING_DEFAULT ( ::ns::Data );";
  EXPECT_TRUE(marks_in({kernel, "namespace ns { struct alignas(8) Data {}; }"}).defines_tiling_struct);
  EXPECT_TRUE(marks_in({"class Data {};", kernel}).defines_tiling_struct);
  EXPECT_FALSE(marks_in({kernel, "struct DataOfAnother {}; struct"}).defines_tiling_struct);
  EXPECT_FALSE(marks_in({"REGISTER_TILING_DEFAULT(", "struct"}).defines_tiling_struct);
}

}  // namespace
}  // namespace jumar::driver
