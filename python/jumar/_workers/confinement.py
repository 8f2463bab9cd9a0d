"""What code from elsewhere may see: no secrets and, where bubblewrap works, no network and none of the user's files."""

import functools
import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

import jumar
from jumar._ascendc import cache

_KEPT = ("PATH", "LANG", "LC_ALL", "CXX", "LD_LIBRARY_PATH", "PYTHONPATH", "JUMAR_CACHE_MB", "OMP_NUM_THREADS")
_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/sys/devices/system/cpu")
_SCRATCH_BYTES = 4 << 30


def _cache_root() -> Path:
    """Apart from the user's own, since whatever lies in that is loaded without confinement."""
    root = cache.folder().with_name("confined")
    try:
        root.mkdir(mode=0o700, exist_ok=True)
    except OSError:
        root = cache.folder() / "confined"
        root.mkdir(mode=0o700, exist_ok=True)
    return root


def environment() -> dict[str, str]:
    kept = {name: os.environ[name] for name in _KEPT if name in os.environ}
    return kept | {"JUMAR_CACHE_DIR": str(_cache_root()), "PYTHONUSERBASE": site.getuserbase(), "HOME": "/nonexistent"}


def _readable() -> list[str]:
    compiler = Path(shutil.which(os.environ.get("CXX", "c++").split()[0]) or "/usr/bin/c++").resolve()
    python = [sys.prefix, sys.base_prefix, *site.getsitepackages(), site.getusersitepackages()]
    packages = [*(str(Path(it).parent) for it in jumar.__path__), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    paths = [*_SYSTEM, *python, *packages, str(compiler.parents[1])]
    return [it for it in dict.fromkeys(paths) if os.path.isabs(it) and it not in ("/", str(Path.home()))]


@functools.cache
def _bubblewrap(cache_root: Path, readable: tuple[str, ...]) -> list[str]:
    if not (program := shutil.which("bwrap")):
        return []
    command = [program, "--unshare-all", "--cap-drop", "ALL", "--new-session", "--proc", "/proc", "--dev", "/dev"]
    command += ["--size", str(_SCRATCH_BYTES), "--tmpfs", "/tmp", "--chdir", "/tmp"]
    command += [word for path in readable for word in ("--ro-bind-try", path, path)]
    command += ["--bind", str(cache_root), str(cache_root), "--remount-ro", "/"]
    # Many containers have the program but forbid its namespaces.
    works = subprocess.run([*command, sys.executable, "-c", ""], capture_output=True).returncode == 0
    return command if works else []


def wrapper() -> list[str]:
    """The words to put before a command; none if bubblewrap is not to be had."""
    return _bubblewrap(_cache_root(), tuple(_readable()))
