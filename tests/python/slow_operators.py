"""Operators that are slow in one way each, with a twin tuned by hand. All take rows `x`, one row `w`, and `mode`."""

import json
from dataclasses import dataclass, replace

HOST = """\
#include "register/op_def_registry.h"
#include "register/tilingdata_base.h"

namespace optiling {
BEGIN_TILING_DATA_DEF(RowsTilingData)
TILING_DATA_FIELD_DEF(uint32_t, rows);
TILING_DATA_FIELD_DEF(uint32_t, columns);
TILING_DATA_FIELD_DEF(int32_t, mode);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Rows, RowsTilingData)

static ge::graphStatus Tiling(gert::TilingContext* context) {
  const gert::Shape& x = context->GetInputShape(0)->GetStorageShape();
  const gert::Shape& w = context->GetInputShape(1)->GetStorageShape();
  if (x.GetDimNum() != 2 || w.GetDimNum() != 1 || w.GetDim(0) != x.GetDim(1) || x.GetDim(1) % 64 != 0) {
    return ge::GRAPH_FAILED;
  }
  RowsTilingData tiling;
  tiling.set_rows(x.GetDim(0));
  tiling.set_columns(x.GetDim(1));
  tiling.set_mode(*context->GetAttrs()->GetInt(0));
  tiling.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
  context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
  context->SetBlockDim(2);
  return ge::GRAPH_SUCCESS;
}
}  // namespace optiling

namespace ops {
class Rows : public OpDef {
 public:
  explicit Rows(const char* name) : OpDef(name) {
    Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
    Input("w").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
    Output("y").ParamType(REQUIRED).Follow("x");
    Attr("mode").AttrType(OPTIONAL).Int(0);
    AICore().SetTiling(optiling::Tiling).AddConfig("ascend910b");
  }
};
OP_ADD(Rows);
}  // namespace ops
"""

KERNEL = """\
#include "kernel_operator.h"

using namespace AscendC;

constexpr int32_t BUFFER_NUM = {slots};

template <typename T>
class Rows {{
 public:
  __aicore__ inline void Init(GM_ADDR x, GM_ADDR w, GM_ADDR y, const RowsTilingData& tiling) {{
    rows = tiling.rows;
    columns = tiling.columns;
    mode = tiling.mode;
    xGm.SetGlobalBuffer((__gm__ T*)x);
    wGm.SetGlobalBuffer((__gm__ T*)w);
    yGm.SetGlobalBuffer((__gm__ T*)y);
    pipe.InitBuffer(xQueue, BUFFER_NUM, columns * sizeof(T));
    pipe.InitBuffer(yQueue, BUFFER_NUM, columns * sizeof(T));
    {buffers}
  }}

  __aicore__ inline void Process() {{
    {before}
    for (uint32_t row = GetBlockIdx(); row < rows; row += GetBlockNum()) {{
      CopyIn(row);
      {between}
      Compute();
      {between}
      CopyOut(row);
    }}
    {after}
  }}

 private:
  __aicore__ inline void CopyIn(uint32_t row) {{
    LocalTensor<T> x = xQueue.AllocTensor<T>();
    {load}
    xQueue.EnQue(x);
  }}

  __aicore__ inline void Compute() {{
    LocalTensor<T> x = xQueue.DeQue<T>();
    LocalTensor<T> y = yQueue.AllocTensor<T>();
    {compute}
    yQueue.EnQue(y);
    xQueue.FreeTensor(x);
  }}

  __aicore__ inline void CopyOut(uint32_t row) {{
    LocalTensor<T> y = yQueue.DeQue<T>();
    DataCopy(yGm[row * columns], y, columns);
    yQueue.FreeTensor(y);
  }}

  TPipe pipe;
  TQue<QuePosition::VECIN, 1> xQueue, wQueue;
  TQue<QuePosition::VECOUT, 1> yQueue;
  TBuf<QuePosition::VECCALC> tmpBuf;
  GlobalTensor<T> xGm, wGm, yGm;
  LocalTensor<T> weights;
  uint32_t rows, columns;
  int32_t mode;
}};

extern "C" __global__ __aicore__ void rows(GM_ADDR x, GM_ADDR w, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {{
  GET_TILING_DATA(data, tiling);
  Rows<DTYPE_X> op;
  op.Init(x, w, y, data);
  op.Process();
}}
"""


@dataclass(frozen=True)
class Rows:
    slots: int = 2
    buffers: str = ""
    before: str = ""
    between: str = ""
    after: str = ""
    load: str = "DataCopy(x, xGm[row * columns], columns);"
    compute: str = "Muls(y, x, T(2), columns);"

    @property
    def files(self):
        kernel = "".join(line for line in KERNEL.format(**vars(self)).splitlines(True) if line.strip() or line == "\n")
        return {"op_host/rows.cpp": HOST, "op_kernel/rows.cpp": kernel}


def case(rows=32, columns=1024):
    x, w = ({"type": "tensor", "dtype": "float32", "shape": shape} for shape in ([rows, columns], [columns]))
    return json.dumps({"inputs": [x | {"name": "x"}, w | {"name": "w"}]}) + "\n"


PLAIN = Rows()
WEIGHTED = replace(PLAIN, buffers="pipe.InitBuffer(wQueue, 1, columns * sizeof(T));")
WITH_TEMPORARY = replace(PLAIN, buffers="pipe.InitBuffer(tmpBuf, columns * sizeof(T));")

# By the class of their bottleneck: the slow one, and its twin.
TWINS = {
    "memory access": (
        Rows(
            load="""for (uint32_t i = 0; i < columns / 16; ++i) {
      const uint32_t offset = i * 16;
      DataCopy(x[offset], xGm[row * columns + offset], 16);
    }"""
        ),
        PLAIN,
    ),
    "compute": (
        Rows(
            compute="""for (uint32_t i = 0; i < columns; i++) {
      T value = x.GetValue(i);
      y.SetValue(i, value * value + T(1));
    }"""
        ),
        Rows(compute="Mul(y, x, x, columns);\n    Adds(y, y, T(1), columns);"),
    ),
    "branching": (
        Rows(
            compute="""for (uint32_t i = 0; i < columns; i++) {
      T value = x.GetValue(i);
      if (mode == 1) {
        value = -value;
      } else if (mode == 2) {
        value += T(1);
      } else if (mode == 3) {
        value *= T(2);
      } else if (mode == 4) {
        value *= value;
      } else if (mode == 5) {
        value = T(1);
      } else if (value < T(0)) {
        value = T(0);
      }
      y.SetValue(i, value);
    }"""
        ),
        Rows(
            compute="""if (mode == 1) Muls(y, x, T(-1), columns);
    else if (mode == 2) Adds(y, x, T(1), columns);
    else if (mode == 3) Muls(y, x, T(2), columns);
    else if (mode == 4) Mul(y, x, x, columns);
    else if (mode == 5) Duplicate(y, T(1), columns);
    else Relu(y, x, columns);"""
        ),
    ),
    "synchronisation": (Rows(slots=1, between="PipeBarrier<PIPE_ALL>();"), PLAIN),
    "data movement": (
        replace(
            WEIGHTED,
            load=PLAIN.load
            + """
    LocalTensor<T> w = wQueue.AllocTensor<T>();
    DataCopy(w, wGm, columns);
    wQueue.EnQue(w);""",
            compute="""LocalTensor<T> w = wQueue.DeQue<T>();
    Mul(y, x, w, columns);
    wQueue.FreeTensor(w);""",
        ),
        replace(
            WEIGHTED,
            before="""weights = wQueue.AllocTensor<T>();
    DataCopy(weights, wGm, columns);
    wQueue.EnQue(weights);
    weights = wQueue.DeQue<T>();""",
            after="wQueue.FreeTensor(weights);",
            compute="Mul(y, x, weights, columns);",
        ),
    ),
}
