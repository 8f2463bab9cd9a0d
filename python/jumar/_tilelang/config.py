"""What a script's target, pass configs and environment ask of the compiler."""

from __future__ import annotations

import difflib
import enum
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from jumar._frontend.errors import bad_argument, fail_at_caller


class _Suggesting(enum.EnumMeta):
    def __getattr__(cls, name: str) -> Any:
        members = vars(cls).get("_member_map_", {})
        if name in members:
            return members[name]
        if not (members and name.isupper()):
            raise AttributeError(name)
        (closest,) = difflib.get_close_matches(name, members, n=1, cutoff=0)
        fail_at_caller(
            "unknown-api", f"`{cls.__name__}` has no `{name}`", f"the closest is `{closest}`", AttributeError
        )


class PassConfigKey(enum.StrEnum, metaclass=_Suggesting):
    """Keys of `pass_configs`. Those that `configure` does not read change nothing on this compiler."""

    TL_ASCEND_AUTO_SYNC = "tl.ascend_auto_sync"
    TL_ASCEND_MEMORY_PLANNING = "tl.ascend_memory_planning"
    TL_ASCEND_AUTO_CV_COMBINE = "tl.ascend_auto_cv_combine"
    TL_ASCEND_AUTO_CV_SYNC = "tl.ascend_auto_cross_core_sync"
    NPUIR_DISABLE_HIVM_AUTO_INJECT_SYNC = "npuir.disable_hivm_auto_inject_sync"
    NPUIR_ENABLE_AUTO_MULTI_BUFFER = "npuir.enable_auto_multi_buffer"
    TL_DISABLE_SAFE_MEMORY_ACCESS = "tl.disable_safe_memory_legalize"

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


def unknown_keys(pass_configs: Mapping[Any, Any]) -> list[Any]:
    return [key for key in pass_configs if key not in list(PassConfigKey)]


def configure(target: str | None, pass_configs: Mapping[Any, Any]) -> Config:
    dialect = _DIALECTS.get(target or "auto")
    if dialect is None:
        bad_argument(f"there is no target {target!r}", f"use one of {', '.join(map(repr, _DIALECTS))}")
    if not isinstance(pass_configs, Mapping):
        help = "write it as `{tilelang.PassConfigKey.TL_ASCEND_AUTO_SYNC: True}`"
        bad_argument(f"`pass_configs` must be a dict, not a {type(pass_configs).__name__}", help, TypeError)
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
    if not pass_configs.get(PassConfigKey.NPUIR_ENABLE_AUTO_MULTI_BUFFER, True):
        switches.add("single_buffer")
    if developer:
        switches.add("auto_cross_sync")
    return Config(dialect, frozenset(switches), developer)
