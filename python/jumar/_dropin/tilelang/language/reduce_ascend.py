"""Upstream's module of the Ascend C dialect's reductions, which scripts import by name."""

import sys

from jumar._tilelang.ascendc import reductions

sys.modules[__name__] = reductions
