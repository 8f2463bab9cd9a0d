// Shared by operators of this folder, as a repository's common headers are.
#pragma once

#include "exe_graph/runtime/infer_shape_context.h"

inline ge::graphStatus SameShapes(gert::InferShapeContext* context) {
  for (size_t i = 0; i < context->GetComputeNodeOutputNum(); ++i) {
    *context->GetOutputShape(i) = *context->GetInputShape(i);
  }
  return ge::GRAPH_SUCCESS;
}
