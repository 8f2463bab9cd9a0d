"""Random `T.Parallel` loops."""

import re

from generated import FLOATS

from .program import NUMBERS, ZERO, Size, indented


class ParallelLoop:
    """One `T.Parallel`. Unless it is `dependent`, what it writes is read only by the trip that wrote it."""

    def __init__(self, program, dependent=False):
        self.p, self.rng, self.dependent = program, program.rng, dependent
        shape = program.shape(elements=40 if dependent else 1200)
        self.extents = [size.text for size in shape]
        self.axes = [Size(name, size.most - 1) for name, size in zip("hij"[-len(shape) :], shape, strict=True)]
        self.values = []  # texts and dtypes of the targets and the bindings
        self.targets = []

    def lines(self):
        with self.p.reserving():
            for _ in range(self.rng.randint(1, 2)):
                dtype = self.p.dtype()
                name, indices = self.element(dtype, self.walk(self.axes))
                self.targets.append((name, indices, dtype))
                self.values.append((f"{name}[{indices}]", dtype))
                if not self.dependent:
                    self.p.reserved.add(name)
            body = indented(self.block(0))
        head = f"for {', '.join(axis.text for axis in self.axes)} in T.{{}}({', '.join(self.extents)}):"
        return [(head.format("Parallel"), head.format("grid" if self.dependent else "Parallel")), *body]

    def walk(self, axes):
        """Indices that differ wherever one of these axes does."""
        axes = self.rng.sample(axes, len(axes)) if self.p.chance(0.12) else list(axes)
        if axes and self.p.chance(0.15):
            last = axes.pop()
            twice = Size(f"2 * {last.text}", 2 * last.most)
            axes.append(twice if self.p.chance(0.5) else Size(f"{last.most} - {last.text}", last.most))
        if len(axes) >= 2 and self.p.chance(0.1):
            pitch = axes[-1].most + 1
            axes[-2:] = [Size(f"({axes[-2].text}) * {pitch}", axes[-2].most * pitch) + axes[-1]]
        return [axis + self.p.offset() if axis in axes[-2:] else axis for axis in axes or [ZERO]]

    def element(self, dtype, indices):
        name = self.p.buffer(dtype, [index.most + 1 for index in indices], "g" if self.p.chance(0.1) else "t")
        return name, ", ".join(index.text for index in indices)

    def load(self, dtype):
        axes = [axis for axis in self.axes if self.p.chance(0.8)]
        indices = self.walk(axes)
        if axes and self.p.chance(0.12):
            last = axes[-1]
            table = self.p.indices([last.most + 1], 20)
            choices = [(f"{table}[{last.text}]", 19), (f"{last.text} // 2", last.most // 2), (f"{last.text} % 8", 7)]
            indices[-1] = Size(*self.rng.choice(choices))
        return "{}[{}]".format(*self.element(dtype, indices))

    def leaf(self, dtype):
        known = [text for text, its_dtype in self.values if its_dtype == dtype]
        if known and self.p.chance(0.3):
            return self.rng.choice(known)
        if self.p.chance(0.75):
            return self.load(dtype)
        index = self.rng.choice(self.axes + self.p.counters).text
        return f'T.cast({index if self.p.chance(0.4) else self.p.number(dtype)}, "{dtype}")'

    def condition(self, depth):
        if self.p.chance(0.3):
            axis, other = self.rng.choice(self.axes), self.rng.choice(self.axes)
            bound = self.rng.randint(0, axis.most + 1)
            tests = [f"< {bound}", f">= {self.p.scalar(bound)}", "% 2 == 0", f"<= {other.text} + 1"]
            return f"({axis.text} {self.rng.choice(tests)})"
        if depth > 0 and self.p.chance(0.3):
            return f"({self.value('bool', depth - 1)} {self.rng.choice('&|^')} {self.value('bool', depth - 1)})"
        dtype, relation = self.p.dtype(NUMBERS), self.rng.choice(["<", "<=", ">", ">=", "==", "!="])
        return f"({self.value(dtype, depth - 1)} {relation} {self.value(dtype, depth - 1)})"

    def value(self, dtype, depth):
        if depth <= 0 or self.p.chance(0.15):
            return self.leaf(dtype)
        if self.p.chance(0.15):
            return f'T.cast({self.value(self.p.dtype(), depth - 1)}, "{dtype}")'
        if self.p.chance(0.15):
            arms = self.value(dtype, depth - 1), self.value(dtype, depth - 1)
            return f"T.if_then_else({self.condition(depth - 1)}, {arms[0]}, {arms[1]})"
        if self.p.chance(0.04):
            last = self.axes[-1]
            before = "{}[{}]".format(*self.element(dtype, [*self.axes[:-1], Size(f"{last.text} - 1", last.most)]))
            return f"T.if_then_else({last.text} > 0, {before}, {self.leaf(dtype)})"
        if dtype == "bool":
            return self.condition(depth)
        forms = ["(@ + @)", "(@ - @)", "(@ * @)", "T.max(@, @)", "T.min(@, @)", "T.abs(@)", "(-@)"]
        if dtype in FLOATS:
            rounding = self.rng.choice(["floor", "ceil", "round", "nearbyint"])
            forms += [f'(@ / (T.abs(@) + T.cast(1, "{dtype}")))', f"T.{rounding}(@)"]
        else:
            by = f'T.cast({self.rng.choice([1, 2, 3, 4, 7])}, "{dtype}")'
            others = ["(~@)", f"(@ << {by})", f"(@ >> {by})", f"T.truncdiv(@, {by})", f"T.truncmod(@, {by})"]
            forms += [f"(@ {self.rng.choice('&|^')} @)", *self.rng.sample(others, 2)]
        return re.sub("@", lambda _: self.value(dtype, depth - 1), self.rng.choice(forms))

    def block(self, depth):
        outer = list(self.values)
        lines = []
        if self.p.chance(0.2):
            dtype, name = self.p.dtype(), f"v{len(self.values)}"
            lines.append(f'{name} = T.cast({self.value(dtype, 1)}, "{dtype}")')
            self.values.append((name, dtype))
        for _ in range(self.rng.choice([1, 1, 2])):
            lines += self.statement(depth)
        self.values = outer
        return lines

    def statement(self, depth):
        if depth < 2 and self.p.chance(0.2):
            test = self.condition(1)
            lines = [(f"if {test}:", f"for _ in T.when({test}):"), *indented(self.block(depth + 1))]
            if self.p.chance(0.5):
                lines += [("else:", "for _ in T.otherwise():"), *indented(self.block(depth + 1))]
            return lines
        if depth < 2 and self.p.chance(0.07):
            self.p.counters.append(Size(f"r{depth}", 1))
            lines = [f"for r{depth} in T.serial(2):", *indented(self.block(depth + 1))]
            self.p.counters.pop()
            return lines
        name, indices, dtype = self.rng.choice(self.targets)
        value = self.value(dtype, self.rng.randint(0, 3 - depth))
        return [(f"{name}[{indices}] = {value}", f"T.store({name}, ({indices},), {value})")]


def parallel_loop(p):
    return ParallelLoop(p, dependent=p.chance(0.05)).lines()
