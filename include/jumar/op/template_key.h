/// The list of a template kernel's arguments, which host code packs into the tiling key. For the kernel itself the
/// macros are empty: the key has been unpacked before it is compiled.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "jumar/op/type_codes.h"

#define ASCENDC_TPL_AIV_ONLY 0
#define ASCENDC_TPL_AIC_ONLY 1
#define ASCENDC_TPL_MIX_AIV_1_0 4
#define ASCENDC_TPL_MIX_AIC_1_0 5
#define ASCENDC_TPL_MIX_AIC_1_1 6
#define ASCENDC_TPL_MIX_AIC_1_2 7

#define ASCENDC_TPL_1_BW 1
#define ASCENDC_TPL_2_BW 2
#define ASCENDC_TPL_4_BW 4
#define ASCENDC_TPL_8_BW 8

/// An integer's values are a count of ranges and their bounds; a list; or ranges and then a list.
#define ASCENDC_TPL_UI_RANGE 0
#define ASCENDC_TPL_UI_LIST 1
#define ASCENDC_TPL_UI_MIX 2

/// In place of a type or format: any that this input or output may have.
#define ASCENDC_TPL_INPUT(index) (100000000 + (index))
#define ASCENDC_TPL_OUTPUT(index) (900000000 + (index))

#ifndef JUMAR_HOST

#define ASCENDC_TPL_ARGS_DECL(...)
#define ASCENDC_TPL_SEL(...)

#else

namespace jumar::op {

struct KeyField {
  enum Kind { Integer, Code, Type, SharedKernelType, KernelType, TilingStruct, Ignored };

  Kind kind;
  const char* name;
  int bits;
  std::initializer_list<uint64_t> values;
};

struct TemplateKey;
TemplateKey& declare_key(const char* op, std::initializer_list<KeyField> fields);
/// Each list is one group of the instances that the vendor's build would compile.
bool select_keys(TemplateKey& key, std::initializer_list<std::initializer_list<KeyField> > groups);
uint64_t pack_key(const TemplateKey& key, const char* file, int line, std::initializer_list<uint64_t> arguments);

}  // namespace jumar::op

#define JUMAR_KEY_FIELD(kind, name, bits, ...)                \
  ::jumar::op::KeyField {                                     \
    ::jumar::op::KeyField::kind, #name, bits, { __VA_ARGS__ } \
  }

#define ASCENDC_TPL_ARGS_DECL(name, ...) \
  static ::jumar::op::TemplateKey& jumar_template_key = ::jumar::op::declare_key(#name, {__VA_ARGS__})
#define ASCENDC_TPL_UINT_DECL(name, bits, ...) JUMAR_KEY_FIELD(Integer, name, bits, __VA_ARGS__)
#define ASCENDC_TPL_BOOL_DECL(name, ...) JUMAR_KEY_FIELD(Code, name, 1, __VA_ARGS__)
#define ASCENDC_TPL_DTYPE_DECL(name, ...) JUMAR_KEY_FIELD(Code, name, 8, __VA_ARGS__)
#define ASCENDC_TPL_FORMAT_DECL(name, ...) JUMAR_KEY_FIELD(Code, name, 8, __VA_ARGS__)
#define ASCENDC_TPL_DATATYPE_DECL(name, ...) JUMAR_KEY_FIELD(Type, name, 8, __VA_ARGS__)
#define ASCENDC_TPL_KERNEL_TYPE_DECL(name, ...) JUMAR_KEY_FIELD(SharedKernelType, name, 8, __VA_ARGS__)

#define ASCENDC_TPL_SEL(...) \
  static const bool jumar_selected = ::jumar::op::select_keys(jumar_template_key, {__VA_ARGS__})
#define ASCENDC_TPL_ARGS_SEL(...) {__VA_ARGS__}
#define ASCENDC_TPL_UINT_SEL(name, ...) ASCENDC_TPL_UINT_DECL(name, 0, __VA_ARGS__)
#define ASCENDC_TPL_BOOL_SEL ASCENDC_TPL_BOOL_DECL
#define ASCENDC_TPL_DTYPE_SEL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_FORMAT_SEL ASCENDC_TPL_FORMAT_DECL
#define ASCENDC_TPL_DATATYPE_SEL ASCENDC_TPL_DATATYPE_DECL
#define ASCENDC_TPL_SHARED_KERNEL_TYPE_SEL ASCENDC_TPL_KERNEL_TYPE_DECL
#define ASCENDC_TPL_KERNEL_TYPE_SEL(...) JUMAR_KEY_FIELD(KernelType, , 0, __VA_ARGS__)
#define ASCENDC_TPL_TILING_STRUCT_SEL(name, ...) JUMAR_KEY_FIELD(TilingStruct, name, 0, )
#define ASCENDC_TPL_DETERMINISTIC_SEL(...) JUMAR_KEY_FIELD(Ignored, , 0, )

#define GET_TPL_TILING_KEY(...) ::jumar::op::pack_key(jumar_template_key, __FILE__, __LINE__, {__VA_ARGS__})
#define ASCENDC_TPL_SEL_PARAM(context, ...) (context)->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__))

#endif
