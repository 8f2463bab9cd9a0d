/// Shape inference for reductions. It is apart from the other helpers, since repositories define these names too.
#pragma once

#include "jumar/op/utilities.h"

namespace Ops::Base {

ge::graphStatus reduce_shape(const gert::Shape& input, const std::vector<int64_t>& axes, bool keep,
                             gert::Shape& output);
template <typename T>
ge::graphStatus ReduceDimsWithKeepDims(const gert::Shape* input, const T* axes, int32_t count, gert::Shape* output) {
  return reduce_shape(*input, {axes, axes + count}, true, *output);
}
template <typename T>
ge::graphStatus ReduceDimsWithoutKeepDims(const gert::Shape* input, const T* axes, int32_t count, gert::Shape* output) {
  return reduce_shape(*input, {axes, axes + count}, false, *output);
}
/// Input 1 holds the axes, and attribute 0 says whether they are kept.
ge::graphStatus InferShape4Reduce(gert::InferShapeContext* context);

}  // namespace Ops::Base
