#pragma once

#include "device/semantics/semantics.h"
#include "hazards/undefined/marks.h"

namespace jumar::hazards {

/// Writes the marks of what an instruction is about to write, from those of what it reads, none of which is `kFresh`.
/// `marks` is laid out like `values`. `scalar` is the mark of its Scalar field, or of the padding that it leaves open.
void propagate(const Instruction& instruction, const device::OperandData& marks, const device::OperandData& values,
               Mark scalar, Palette& palette);

/// An element of `dst` becomes undefined if any byte of it or of `other` is.
void merge_elements(Mark* dst, const Mark* other, int64_t bytes, int element_bytes, const Palette& palette);

}  // namespace jumar::hazards
