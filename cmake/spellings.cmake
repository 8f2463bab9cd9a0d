# The vendor's headers go by many names. Each one here becomes a file in build/spellings that includes ours.

# jumar_spell(HEADER NAMES... [UNDER FOLDERS...]): each name, bare and in each of the folders, stands for HEADER.
function(jumar_spell header)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" UNDER)
  foreach(name IN LISTS arg_UNPARSED_ARGUMENTS)
    foreach(folder . ${arg_UNDER})
      file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/spellings/${folder}/${name}.h CONTENT "#include \"${header}\"\n")
    endforeach()
  endforeach()
endfunction()

jumar_spell(jumar/op/definition.h
  register/op_def register/op_def_registry register/op_impl_registry register/op_impl_kernel_registry
  register/op_config_registry)
jumar_spell(jumar/op/contexts.h
  runtime/compute_node_info runtime/continuous_vector runtime/extended_kernel_context runtime/infer_datatype_context
  runtime/infer_shape_context runtime/infer_shape_range_context runtime/runtime_attrs runtime/shape
  runtime/storage_format runtime/storage_shape runtime/tensor runtime/tiling_context runtime/tiling_data
  runtime/tiling_parse_context
  UNDER exe_graph)
jumar_spell(jumar/op/types.h
  graph/ascend_string graph/ge_error_codes graph/operator graph/operator_reg graph/tensor graph/types
  graph/utils/type_utils)
jumar_spell(jumar/op/type_codes.h graph/c_types)
jumar_spell(jumar/op/tiling_data.h register/tilingdata_base)
jumar_spell(jumar/op/securec.h securec)
jumar_spell(jumar/op/template_key.h tiling/template_argument UNDER ascendc/host_api utils)
jumar_spell(tiling/platform/platform_ascendc.h
  platform/platform_ascendc platform/platform_info platform/platform_infos_def platform/soc_spec
  utils/tiling/platform/platform_ascendc)

jumar_spell(jumar/op/slog.h
  slog toolchain/slog dlog_pub alog_pub base/err_msg common/util/error_manager/error_manager UNDER experiment/metadef)
jumar_spell(jumar/op/log.h log/log UNDER op_common)
jumar_spell(jumar/op/log.h opdev/op_log UNDER aclnn)
jumar_spell(tiling/platform/platform_ascendc.h opdev/platform UNDER aclnn)
jumar_spell(jumar/op/utilities.h
  util/const_util util/math_util util/opbase_export util/platform_util util/shape_util tiling_base_util
  infershape_broadcast_util infershape_elewise_util
  UNDER op_host op_common/op_host)
jumar_spell(jumar/op/rounding.h op_kernel/math_util op_kernel/platform_util UNDER op_common)
jumar_spell(jumar/op/reduced_shapes.h infershape_reduce_util UNDER op_common/op_host)
jumar_spell(jumar/op/narrow_floats.h util/bfloat16 util/fp16 UNDER op_host op_common/op_host)
jumar_spell(jumar/op/later_chips.h atvoss/elewise/elewise_tiling UNDER op_common)
jumar_spell(jumar/op/tiling_steps.h tiling_base_class UNDER op_host op_common/op_host)

jumar_spell(kernel_operator.h
  kernel_basic_intf kernel_common kernel_cube_intf kernel_log kernel_operator_block_sync_intf
  kernel_operator_fixpipe_intf kernel_operator_intf kernel_operator_list_tensor_intf kernel_operator_mm_intf
  kernel_tensor kernel_tpipe kernel_type kernel_utils kernel_vec_intf
  UNDER basic_api)
jumar_spell(kernel_operator.h impl/dav_c220/kernel_operator_reg_others_impl)

# jumar_spell_library(FOLDER CALLS...): the kernel's and the host's headers of these high-level calls.
function(jumar_spell_library folder)
  foreach(call IN LISTS ARGN)
    jumar_spell(kernel_operator.h lib/${folder}/${call} lib/${folder}/kernel_operator_${call}_intf adv_api/${folder}/${call})
    jumar_spell(jumar/library/sizes.h ${folder}/${call}_tiling UNDER lib tiling adv_api)
  endforeach()
endfunction()
jumar_spell_library(math
  acos acosh asin asinh atan atanh axpy ceil clamp cos cosh cumsum erf erfc exp floor fmod frac log power round sign sin
  sinh tan tanh trunc xor)
jumar_spell_library(activation geglu gelu logsoftmax reglu sigmoid silu softmax swiglu swish)
jumar_spell_library(normalization deepnorm layernorm rmsnorm)
jumar_spell_library(reduce mean reduce sum)
jumar_spell_library(pad broadcast pad)
jumar_spell_library(broadcast broadcast)
jumar_spell_library(sigmoid sigmoid)
jumar_spell(jumar/library/tilings.h kernel_tiling/kernel_tiling)
jumar_spell(jumar/library/tiling_api.h
  tiling_api matmul/matmul_tiling matmul/bmm_tiling matmul/matmul_tiling_base UNDER tiling lib adv_api)
jumar_spell(jumar/library/matmul.h
  matmul_intf matmul/matmul_intf matmul/matmul matmul/tiling matrix/matmul/matmul matrix/matmul/tiling UNDER lib adv_api)

jumar_spell(c_api/asc_simd.h asc_assert asc_dump asc_printf UNDER utils/debug)
jumar_spell(acl/acl.h acl/acl_base acl/acl_rt)
jumar_spell(jumar/host.h cpu_debug_launch)
