"""An operator's kernel: its entry, and one build of it for each variant that is called."""

import dataclasses
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jumar import _core
from jumar._ascendc import toolchain
from jumar._ascendc.sides import Libraries, build_sides
from jumar._input.text import loosely
from jumar._operator import glue
from jumar._operator.definition import Definition
from jumar._operator.project import Project
from jumar._runtime.session import milliseconds_since

__tracebackhide__ = True

# Whether a block has a cube core, and its vector cores, by the numbers of ASCENDC_TPL_AIV_ONLY and its kin.
_CORES = {0: (False, 1), 1: (True, 0), 4: (False, 1), 5: (True, 0), 6: (True, 1), 7: (True, 2)}


@dataclass(frozen=True)
class Built:
    libraries: Libraries
    vectors: int
    milliseconds: float


class Kernel:
    def __init__(self, project: Project, definition: Definition) -> None:
        self._definition = definition
        self._built: dict[glue.Variant, Built] = {}
        self.has_auto_sync = project.has_auto_sync(definition.name)
        names = [definition.settings.get(key, "") for key in ("opFile.value", "opInterface.value")]
        for source in project.kernel_sources(*names, definition.name):
            includes = project.includes([source])
            self._unit = toolchain.Unit(
                source,
                include_folders=project.folders[1:],
                headers=includes.redirections,
                defines=project.definitions(),
            )
            if declarations := toolchain.kernels_in(self._unit):
                break
        else:
            message = f"no file in {project.folder / 'op_kernel'} defines a `__global__` function"
            raise _core.DiagnosticError(_core.Diagnostic("invalid-kernel", message))
        self.source: Path = source
        self.declaration = self._entry_among(declarations, [loosely(name) for name in (*names, definition.name)])
        self._defines_struct = includes.marks.defines_tiling_struct
        self.registers_matmul = includes.marks.registers_matmul

    def _entry_among(self, found: Sequence[_core.KernelDeclaration], names: list[str]) -> _core.KernelDeclaration:
        """Of two under one name, a template is for the card and the other for the vendor's unit tests."""
        named = [kernel for kernel in found if loosely(kernel.name) in names]
        if not named and len({kernel.name for kernel in found}) > 1:
            message = f"none of the kernels in {self.source.name} is named after the operator {self._definition.name}"
            labels = [_core.Label(kernel.loc) for kernel in found[:2]]
            raise _core.DiagnosticError(_core.Diagnostic("invalid-kernel", message, labels))
        return max(named or found, key=lambda kernel: kernel.is_template)

    def build(self, variant: glue.Variant) -> Built:
        built = self._built.get(variant)
        if built is None or not built.libraries.exist():
            built = self._built[variant] = self._build(variant)
        return built

    def _build(self, variant: glue.Variant) -> Built:
        started = time.perf_counter()
        declaration, definition = self.declaration, self._definition
        if declaration.is_template and variant.template_arguments is None:
            message = f"`{declaration.name}` is a template, but no ASCENDC_TPL_ARGS_DECL lists its arguments"
            raise _core.DiagnosticError(_core.Diagnostic("invalid-kernel", message, [_core.Label(declaration.loc)]))
        before = '#include "jumar/op/kernel.h"\n'
        if not self._defines_struct:  # or the host's class of that name would be a second one
            before += "".join(glue.structs(definition, variant))
        if variant.struct:
            before += "#undef GET_TILING_DATA\n"
            before += f"#define GET_TILING_DATA(...) GET_TILING_DATA_WITH_STRUCT({variant.struct}, __VA_ARGS__)\n"
        unit = dataclasses.replace(
            self._unit,
            defines={**glue.macros(definition, variant), **self._unit.defines},
            before=before,
            after=glue.entry(definition, variant, declaration.name, declaration.is_template),
            loc=declaration.loc,
        )
        cube, vectors = self._cores(variant)
        libraries = build_sides(unit, cube=cube, vector=vectors > 0)
        return Built(libraries, vectors, milliseconds_since(started))

    def _cores(self, variant: glue.Variant) -> tuple[bool, int]:
        if variant.kernel_type in _CORES:
            return _CORES[variant.kernel_type]
        by_key = {key.rstrip("uUlL"): cores for key, cores in self.declaration.cores_by_key.items()}
        cores = by_key.get(str(variant.key), self.declaration.cores)
        return cores.cube, cores.vectors
