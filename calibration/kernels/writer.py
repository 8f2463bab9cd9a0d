"""Writes instruction IR as text."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator

SIZE_BYTES = {"f16": 2, "bf16": 2, "i16": 2, "f32": 4, "i32": 4, "u32": 4}

Flag = tuple[str, str, int | str]  # from, to, id


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


class Writer:
    def __init__(self, name: str, blocks: int, vector_cores: int) -> None:
        self._head = [f"kernel @{name} {{", "facts executable"]
        self._body = [f"blocks {blocks} as %block", f"vector_cores {vector_cores} as %half"]
        self._next_address: Counter[str] = Counter()

    def tensor(self, role: str, name: str, dtype: str, *shape: int, uncached: bool = False) -> None:
        self._head.append(f"{role} %{name}: {dtype}{list(shape)}{' uncached' * uncached}")

    def local(self, memory: str, name: str, dtype: str, *shape: int, at: int | None = None) -> None:
        """Without `at`, it follows the memory's previous buffer."""
        address = self._next_address[memory] if at is None else at
        size = SIZE_BYTES[dtype]
        for extent in shape:
            size *= extent
        self._next_address[memory] = address + ceil_div(size, 32) * 32
        self._head.append(f"local %{name}: {memory} {dtype}{list(shape)} at {address}")

    def view(self, name: str, dtype: str, count: int, of: str) -> None:
        self._head.append(f"view %{name}: {dtype}[{count}] of %{of}")

    def __call__(self, *statements: str) -> None:
        self._body += statements

    @contextlib.contextmanager
    def block(self, head: str) -> Iterator[None]:
        self(head + " {")
        yield
        self("}")

    def loop(self, index: str, trips: int | str) -> contextlib.AbstractContextManager[None]:
        return self.block(f"for %{index} in 0..{trips}")

    def set(self, source: str, target: str, flag: int | str = 0) -> None:
        self(f"set_flag {source} -> {target}, {flag}")

    def wait(self, source: str, target: str, flag: int | str = 0) -> None:
        self(f"wait_flag {source} -> {target}, {flag}")

    def order(self, source: str, target: str, flag: int | str = 0) -> None:
        self.set(source, target, flag)
        self.wait(source, target, flag)

    @contextlib.contextmanager
    def starting_free(self, flags: Iterable[Flag]) -> Iterator[None]:
        """Sets the flags that say "this slot is free", and takes them back at the end."""
        flags = list(flags)
        for flag in flags:
            self.set(*flag)
        yield
        for flag in flags:
            self.wait(*flag)

    def chain(self, *instructions: str) -> None:
        """Vector instructions that each depend on earlier ones, with the barriers that the vendor's compiler adds."""
        for instruction in instructions:
            self("barrier v", instruction)

    def text(self) -> str:
        return "\n".join([*self._head, *self._body, "}", ""])
