"""What a script's target, pass configs and environment ask of the compiler."""

from __future__ import annotations

import enum
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .errors import bad_argument


class PassConfigKey(str, enum.Enum):
    """Keys of `pass_configs`. Those that `configure` does not read change nothing on this compiler."""

    TL_ASCEND_AUTO_SYNC = "tl.ascend_auto_sync"
    TL_ASCEND_MEMORY_PLANNING = "tl.ascend_memory_planning"
    TL_ASCEND_AUTO_CV_COMBINE = "tl.ascend_auto_cv_combine"
    TL_ASCEND_AUTO_CV_SYNC = "tl.ascend_auto_cross_core_sync"
    NPUIR_DISABLE_HIVM_AUTO_INJECT_SYNC = "npuir.disable_hivm_auto_inject_sync"
    TL_DISABLE_SAFE_MEMORY_ACCESS = "tl.disable_safe_memory_legalize"

    NPUIR_ENABLE_AUTO_MULTI_BUFFER = "npuir.enable_auto_multi_buffer"
    TL_ENABLE_PLAN_AND_UPDATE_BUFFER_ALLOCATION = "tl.enable_plan_and_update_buffer_allocation"
    TL_SIMPLIFY = "tl.Simplify"
    TL_DYNAMIC_ALIGNMENT = "tl.dynamic_alignment"
    TL_DISABLE_DYNAMIC_TAIL_SPLIT = "tl.disable_dynamic_tail_split"
    TL_DISABLE_WARP_SPECIALIZED = "tl.disable_warp_specialized"
    TL_DISABLE_TMA_LOWER = "tl.disable_tma_lower"
    TL_CONFIG_INDEX_BITWIDTH = "tl.config_index_bitwidth"
    TIR_MERGE_STATIC_SMEM = "tir.merge_static_smem"
    TIR_DISABLE_VECTORIZE = "tir.disable_vectorize"
    TIR_DISABLE_STORAGE_REWRITE = "tir.disable_storage_rewrite"


_DIALECTS = {"auto": "ascendc", "ascendc": "ascendc", "pto": "ascendc", "npuir": "npuir"}
_ASCENDC_SWITCHES = {
    PassConfigKey.TL_ASCEND_AUTO_SYNC: "auto_sync",
    PassConfigKey.TL_ASCEND_MEMORY_PLANNING: "reuse_memory",
    PassConfigKey.TL_ASCEND_AUTO_CV_COMBINE: "auto_split",
    PassConfigKey.TL_ASCEND_AUTO_CV_SYNC: "auto_cross_sync",
}


@dataclass(frozen=True)
class Config:
    dialect: str
    switches: frozenset[str]
    developer: bool = False
    guards_gm: bool = False  # scalar accesses beyond a tensor, in an innermost loop, do nothing


def configure(target: str | None, pass_configs: Mapping[Any, Any]) -> Config:
    dialect = _DIALECTS.get(target or "auto")
    if dialect is None:
        bad_argument(f"there is no target {target!r}", f"use one of {', '.join(map(repr, _DIALECTS))}")
    on = {getattr(key, "value", key) for key, value in pass_configs.items() if value}
    if dialect == "ascendc":
        switches = {switch for key, switch in _ASCENDC_SWITCHES.items() if key.value in on}
        if "auto_split" not in switches:
            switches.discard("auto_cross_sync")
        return Config(
            dialect, frozenset(switches), guards_gm=PassConfigKey.TL_DISABLE_SAFE_MEMORY_ACCESS.value not in on
        )

    developer = os.environ.get("TILELANG_ASCEND_MODE", "expert").strip().lower() not in ("expert", "exp", "e")
    switches = {"trim_cores", "reuse_memory", "auto_split"}
    if PassConfigKey.NPUIR_DISABLE_HIVM_AUTO_INJECT_SYNC.value not in on:
        switches.add("auto_sync")
    if developer:
        switches.add("auto_cross_sync")
    return Config(dialect, frozenset(switches), developer)
