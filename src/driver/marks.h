/// The vendor's macros in an operator's sources that decide how it is built and launched.
#pragma once

#include <span>
#include <string_view>

namespace jumar::driver {

struct OperatorMarks {
  bool lists_template_arguments = false;  ///< ASCENDC_TPL_ARGS_DECL
  bool registers_matmul = false;          ///< REGIST_MATMUL_OBJ and its kin
  bool defines_tiling_struct = false;     ///< The one that REGISTER_TILING_DEFAULT names.
};

/// Comments and strings do not count.
OperatorMarks marks_of(std::span<const std::string_view> sources);

}  // namespace jumar::driver
