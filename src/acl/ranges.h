/// Sets of bytes.
#pragma once

#include "device/contents.h"

namespace jumar::acl {

ByteRanges united(const ByteRanges& a, const ByteRanges& b);
ByteRanges intersection(const ByteRanges& a, const ByteRanges& b);
ByteRanges without(const ByteRanges& a, const ByteRanges& b);
ByteRanges shifted(ByteRanges ranges, int64_t by);
uint64_t bytes_in(const ByteRanges& ranges);

}  // namespace jumar::acl
