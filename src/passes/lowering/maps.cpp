#include "passes/lowering/maps.h"

#include "ir/walk.h"
#include "passes/analysis/layout.h"

namespace jumar::passes {

using namespace ir;

Exprs extents_of(const Axes& axes) {
  Exprs extents;
  extents.reserve(axes.size());
  for (const Map::Axis& axis : axes) extents.push_back(axis.extent);
  return extents;
}

void replace(Map& map, VarId var, const Expr& value) {
  for (Expr& index : map.target.indices) index = substitute(index, var, value);
  map.value = substitute(map.value, var, value);
}

Element scratch_per_point(Writer& w, std::string name, DType dtype, const Axes& axes) {
  Exprs at;
  at.reserve(axes.size());
  for (const Map::Axis& axis : axes) at.push_back(w.kernel.read(axis.var));
  return element_in(w.scratch_tile(std::move(name), dtype, extents_of(axes)), at);
}

void peel_outer_axis(Writer& w, const Map& map, const MapAction& action) {
  w.loop(map.axes.front().extent, [&](const Expr& index) {
    Map inner = map;
    inner.axes.erase(inner.axes.begin());
    replace(inner, map.axes.front().var, index);
    action(std::move(inner));
  });
}

void in_pieces(Writer& w, const Map& map, const MapAction& action) {
  const int64_t elements = w.options.scratch_bytes / size_of(DType::F32);
  w.boxes(extents_of(map.axes), elements, kBlockBytes, [&](const Exprs& start, const Exprs& size) {
    Map piece = map;
    piece.axes.clear();
    for (size_t i = 0; i < size.size(); ++i) {
      const bool dropped = size[i].is(1) && i + 1 < size.size();
      if (!dropped) piece.axes.push_back({w.axis(size[i]), size[i]});
      replace(piece, map.axes[i].var, dropped ? start[i] : w.kernel.read(piece.axes.back().var) + start[i]);
    }
    action(std::move(piece));
  });
}

}  // namespace jumar::passes
