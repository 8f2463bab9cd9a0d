"""What the vendor's build generates round a kernel: tiling structs, macros for types and the key, and the entry."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from jumar._operator import dtypes
from jumar._operator.definition import Definition
from jumar._operator.host import TemplateArgument

SYSTEM_WORKSPACE_BYTES = 16 << 20

Slot = Literal["tensor", "list", "null"]


@dataclass(frozen=True)
class Variant:
    """All that one compile of the kernel depends on."""

    key: int
    types: tuple[tuple[str, str], ...]  # the type and format of each input and output
    slots: tuple[Slot | int, ...]  # for each argument before the workspace; a number repeats that earlier argument
    template_arguments: tuple[TemplateArgument, ...] | None
    kernel_type: int | None
    struct: str
    is_deterministic: bool


def macros(definition: Definition, variant: Variant) -> dict[str, object]:
    defined: dict[str, object] = {**definition.type_codes, **definition.format_codes}
    parameters = (*definition.inputs, *definition.outputs)
    for index, (parameter, (type_name, format_name)) in enumerate(zip(parameters, variant.types, strict=True)):
        is_in_place = index >= len(definition.inputs) and definition.input_under(parameter) is not None
        name = parameter.name.upper() + "_REF" * is_in_place
        defined[f"DTYPE_{name}"] = dtypes.kernel_type(type_name)
        defined[f"ORIG_DTYPE_{name}"] = type_name
        defined.setdefault(f"FORMAT_{name}", format_name)
    return defined | {"TILING_KEY_VAR": f"{variant.key}UL", "DETERMINISTIC_MODE": int(variant.is_deterministic)}


def structs(definition: Definition, variant: Variant) -> Iterator[str]:
    """The kernel's view of the classes that the host's tiling macros declare."""
    wanted = set(definition.struct_by_key.values())
    for name in reversed(list(definition.structs)):
        if name in wanted:
            wanted |= {_bare(field.type) for field in definition.structs[name] if field.is_struct}
    if wanted - definition.structs.keys():
        yield '#include "kernel_tiling/kernel_tiling.h"\n'
    for name, fields in definition.structs.items():
        if name in wanted:
            members = (
                f"{'alignas(8) ' * f.is_struct}{_bare(f.type)} {f.name}{f'[{f.length}]' * bool(f.length)}{{}};"
                for f in fields
            )
            yield f"struct alignas(8) {name} {{ {' '.join(members)} }};\n"
    registered = definition.struct_by_key
    if default := registered.get(f"{definition.name}_{variant.key}") or registered.get(definition.name):
        yield f"using JumarTilingData = {default};\n"


def _bare(type_name: str) -> str:
    return type_name.rpartition("::")[2]


def entry(definition: Definition, variant: Variant, kernel: str, is_template: bool) -> str:
    """A launch's tensors are those of `variant.slots`, the workspace, the tiling data, and then the lists' members."""
    count = sum(slot in ("tensor", "list") for slot in variant.slots)
    lines = [f"const uint64_t* members = slots + {count + 2};"]
    taken = iter(range(count))
    for index, slot in enumerate(variant.slots):
        if slot == "tensor":
            value = f"reinterpret_cast<uint8_t*>(slots[{next(taken)}])"
        elif slot == "list":
            value = f"::jumar::op::tensor_list(slots[{next(taken)}], members)"
        else:
            value = "nullptr" if slot == "null" else f"jumar_{slot}"
        lines.append(f"uint8_t* jumar_{index} = {value};")
    arguments = [f"jumar_{index}" for index in range(len(variant.slots))]
    arguments += [f"reinterpret_cast<uint8_t*>(slots[{index}])" for index in (count, count + 1)]
    instance = _instance(definition, variant.template_arguments or ()) if is_template else ""
    lines.append(f"::AscendC::SetSysWorkspaceForce({arguments[-2]} - {SYSTEM_WORKSPACE_BYTES});")
    lines.append(f"{kernel}{instance}({', '.join(arguments)});")
    body = "".join(f"  {line}\n" for line in lines)
    attributes = 'visibility("default"), used'
    return (
        f'extern "C" __attribute__(({attributes})) JUMAR_INLINE void jumar_entry(const uint64_t* slots) {{\n{body}}}\n'
    )


def _instance(definition: Definition, arguments: Sequence[TemplateArgument]) -> str:
    spelt = (dtypes.kernel_type(definition.type_named(a.value)) if a.is_type else str(a.value) for a in arguments)
    return f"<{', '.join(spelt)}>"
