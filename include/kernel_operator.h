/// Ascend C's basic API for a host compiler. Each call becomes an instruction of Jumar's virtual NPU.
///
/// Names and parameter order are the vendor's. Fields are held wider than the chip's, so that a value that would wrap
/// there is reported instead. A source is compiled once for each kind of core: with JUMAR_CUBE_CORE defined, and
/// without.
#pragma once

#include "jumar/cast.h"
#include "jumar/copy.h"
#include "jumar/copy_shaped.h"
#include "jumar/cube.h"
#include "jumar/custom_pool.h"
#include "jumar/debug.h"
#include "jumar/group_barrier.h"
#include "jumar/intrinsics.h"
#include "jumar/language.h"
#include "jumar/library/layout.h"
#include "jumar/library/maths.h"
#include "jumar/library/rows.h"
#include "jumar/queue.h"
#include "jumar/reduce.h"
#include "jumar/scalar.h"
#include "jumar/sort.h"
#include "jumar/sync.h"
#include "jumar/system.h"
#include "jumar/tensor.h"
#include "jumar/ub_array.h"
#include "jumar/vector.h"
#include "jumar/vector_across.h"
