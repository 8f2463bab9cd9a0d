/// How a tile gets between GM and a core.
#pragma once

#include "plan/stage.h"

namespace jumar::plan {

/// The elements at one Position, for all points of a tile along two axes.
struct Access {
  enum Run : uint8_t {
    Point,    ///< Neither axis moves along the tensor's last.
    Dense,    ///< `inner` moves one element at a time.
    Strided,  ///< `inner` moves `step` elements at a time. All are loaded, and the vector unit picks.
    Window,   ///< `inner` moves at most `step` elements at a time, either way.
    Row,      ///< `inner` may go anywhere in the tensor's last axis.
  };

  Position view;
  Axis outer, inner;  ///< The rows and the columns of the buffer; either may not exist.
  Run run = Point;
  Index step = 1;
  int pitched = -1;           ///< The axis of `view` that `outer` walks one by one. Without it, a copy for each row.
  bool is_scattered = false;  ///< No two elements need be neighbours, so the scalar unit reads each.

  bool is_scalar() const { return !outer.exists() && !inner.exists(); }
};

Access access_of(const Terms& terms, const Position& at, const Axis& rows, const Axis& columns);

}  // namespace jumar::plan
