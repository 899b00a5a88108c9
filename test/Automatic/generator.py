"""Seeded random tile programs.

All values are small integers, so the compiled kernel must give exactly the sequential result.
"""

import random
from contextlib import contextmanager

import numpy as np

from sequential import Tensor


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.values = np.random.default_rng(seed)
        pick = self.random.choice
        self.dtype = pick(["float16", "bfloat16"])
        self.bm, self.bn, self.bk = self.choose_tile()
        self.sizes = {
            "M": self.extent(self.bm, 3, unit=pick([1, 8, 8])),
            "N": self.extent(self.bn, 2, unit=pick([1, 8, 8, 8])),
            "K": self.extent(self.bk, 5, unit=pick([1, 8, 8, 8])),
        }
        self.shapes = {}
        self.tensors = {}
        self.outputs = []
        self.step_outputs = []
        self.body = []
        self.depth = 0
        self.names = 0
        #: The visible names by kind: accumulators, operands with their flag, and integers.
        self.scope = {"sum": [], "a": [], "b": [], "index": ["m", "n"]}

        hints = self.choose_hints()
        self.grid = f"T.ceildiv(M, {self.bm}), T.ceildiv(N, {self.bn})"
        #: Otherwise the source has a CTA for each tile, in place of this loop.
        self.is_persistent = self.chance(0.75)
        with self.block(f"for m, n in T.tiles({self.grid}, {hints}):"):
            self.compute_sums()
            for name in self.scope["sum"]:
                self.store(name)

    def choose_tile(self):
        pick = self.random.choice
        bm = pick([64, 64, 128, 128, 128, 192, 256])
        bn = pick([n for n in (8, 16, 32, 48, 64, 64, 128, 256) if n * bm <= 8192 * 2])
        tile = (bm, bn, pick([16, 32, 64]))
        if self.chance(0.4):
            return [self.random.randint(2, most) if self.chance(0.7) else most for most in tile]
        return tile

    def choose_hints(self):
        return f"band={self.random.choice([None, 1, 2])}, steal={self.chance(0.15)}"

    def compute_sums(self):
        for _ in range(self.random.choice([1, 1, 2])):
            self.new_sum()
        if self.chance(0.3):
            self.operand(self.random.choice("ab"))
        self.statements(self.random.randint(1, 3))

    def extent(self, tile, most, unit):
        return unit * self.random.randint(1, max(tile * most // unit, 1))

    def is_padded(self):
        return self.bm % 64 or self.bn % 8 or self.bk % 16

    def chance(self, probability):
        return self.random.random() < probability

    def emit(self, line):
        self.body.append("    " * self.depth + line)

    def name(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    @contextmanager
    def block(self, header):
        self.emit(header)
        outer = {kind: list(names) for kind, names in self.scope.items()}
        self.depth += 1
        yield
        self.depth -= 1
        self.scope = outer

    def tensor(self, name, shape, dtype, low=-2, high=2):
        if name not in self.tensors:
            extents = [eval(str(extent), dict(self.sizes)) for extent in shape]
            values = self.values.integers(low, high, extents, endpoint=True)
            self.tensors[name] = Tensor(values if dtype == "int32" else values * 1.0, dtype)
            self.shapes[name] = shape
        return name

    def index(self):
        return self.random.choice(self.scope["index"][-2:] + self.scope["index"][-1:])

    def count(self):
        """A number from 0 to 5, known at compile time, at launch, or only on the device."""
        table = self.tensor("Counts", (16,), "int32", 0, 5)
        choices = [
            str(self.random.randint(0, 5)),
            f"T.ceildiv(K, {self.bk})",
            f"T.ceildiv(K, {self.bk})",
            f"{table}[{self.random.randrange(16)}]",
            f"{table}[({self.index()} + {self.random.randrange(16)}) % 16]",
        ]
        if self.chance(0.08):
            total = f"{self.random.choice(self.scope['sum'])}.max().item()"
            return f"T.cast({total}, 'int32') % 4"
        return self.random.choice(choices)

    def condition(self):
        if self.chance(0.5):
            return f"{self.index()} % 2 == {self.random.randrange(2)}"
        return f"{self.count()} + {self.index()} > 2"

    def corner(self):
        return f"(m * {self.bm}, n * {self.bn})"

    def operand(self, kind):
        """The name of an operand of a product, and whether it is transposed."""
        if self.scope[kind] and self.chance(0.3):
            return self.random.choice(self.scope[kind])
        rows, size, at = (self.bm, "M", "m") if kind == "a" else (self.bn, "N", "n")
        transposed = self.chance(0.25)
        step = self.index() if self.chance(0.9) else self.count()
        parts = [(size, f"{at} * {rows}", rows), ("K", f"({step}) * {self.bk}", self.bk)]
        shape, start, box = zip(*(parts[::-1] if transposed else parts), strict=True)
        tensor = self.tensor(
            kind.upper() + "T" * transposed + self.random.choice("01"), shape, self.dtype
        )
        hint = self.random.choice([""] * 10 + [", dispatch='threads'", ", swizzle=16"])
        if "swizzle" in hint and self.is_padded():
            hint = ""
        if self.chance(0.1):
            hint += f", limit=({shape[0]} - 7 * ({self.count()}), None)"
        value = f"Tx.load({tensor}, ({', '.join(start)}), {box}{hint})"
        if self.chance(0.12):
            value = f"({value} * 2.0 - 1.0).astype('{self.dtype}')"
        if self.chance(0.1):
            value, transposed = f"{value}.T", not transposed
        older = [name for name, flag in self.scope[kind] if flag == transposed]
        if older and self.chance(0.25):
            # The old value serves this product, and the new one those that follow.
            name = self.name(kind)
            self.emit(f"{name} = {older[-1]}")
            self.emit(f"{older[-1]} = {value}")
            return name, transposed
        name = self.name(kind)
        self.emit(f"{name} = {value}")
        self.scope[kind].append((name, transposed))
        return name, transposed

    def operands(self):
        (a, trans_a), (b, trans_b) = self.operand("a"), self.operand("b")
        return f"{a}, {b}, trans_a={trans_a}, trans_b={trans_b}"

    def small(self, value):
        return f"T.max(T.min({value}, 7.0), -7.0)"

    def term(self):
        """An expression that broadcasts to an accumulator's shape."""
        bm, bn = self.bm, self.bn
        other = self.small(self.random.choice(self.scope["sum"])) if self.scope["sum"] else None
        kind = self.random.randrange(10 if other else 4)
        if kind == 0:
            tensor = self.tensor("C", ("M", "N"), self.dtype)
            hint = self.random.choice(["", "", ", distribution='coalesced'", ", space='shared'"])
            return f"Tx.load({tensor}, {self.corner()}, {(bm, bn)}{hint})"
        if kind == 1:
            return f"Tx.load({self.tensor('Bias', ('N',), 'float32')}, (n * {bn},), ({bn},))"
        if kind == 2:
            return f"Tx.load({self.tensor('Scale', ('M',), 'float32')}, (m * {bm},), ({bm},)).T"
        if kind == 3:
            return f"Tx.where(Tx.rows({bm}) + {self.index()} > Tx.columns({bn}), 1.0, -1.0)"
        if kind == 4:
            a, transposed = self.operand("a")
            return f"{a}{'.T' * transposed}.sum(1)"
        if kind == 5:
            return f"Tx.dot({self.operands()})"
        if kind == 6 and bn <= 64:
            weights = f"Tx.load({self.tensor('W', (bn, bn), self.dtype)}, (0, 0), {(bn, bn)})"
            flag = self.chance(0.5)
            return f"Tx.dot({other}.astype('{self.dtype}'), {weights}, trans_b={flag})"
        if kind == 7 and bm == bn:
            return f"{other}.T"
        if kind == 8 and self.outputs:
            return self.small(f"Tx.load({self.outputs[-1]}, {self.corner()}, {(bm, bn)})")
        reduction = self.random.choice(["sum", "max", "min"])
        return f"{other}.{reduction}({self.random.choice([0, 1, 1])})"

    def new_sum(self):
        name = self.name("sum")
        start = f"T.tile({(self.bm, self.bn)}, 'float32', fill={self.random.choice([0, 0, 0, 3])})"
        self.emit(f"{name} = {start}" + (f" + {self.term()}" if self.chance(0.2) else ""))
        self.scope["sum"].append(name)

    def store(self, name):
        if not self.outputs or self.chance(0.8):
            dtype = self.random.choice(["float32", self.dtype])
            self.outputs.append(self.tensor(self.name("Out"), ("M", "N"), dtype, 99, 99))
        limit = f", limit=(M - {self.count()}, None)" if self.chance(0.1) else ""
        value = f"T.max(T.min({name}, 60000.0), -60000.0)"
        self.emit(f"Tx.store({self.outputs[-1]}, {self.corner()}, {value}{limit})")

    def store_step(self):
        """A store to a place of its own for each value of the innermost index."""
        tensor = self.tensor(self.name("Steps"), (10, "M", "N"), "float32", 99, 99)
        self.step_outputs.append(tensor)
        start = f"({self.scope['index'][-1]}, m * {self.bm}, n * {self.bn})"
        self.emit(f"Tx.store({tensor}, {start}, {self.random.choice(self.scope['sum'])})")

    def loop(self):
        index = self.name("k")
        kind = self.random.choice(["T.pipelined"] * 6 + ["range", "while", "T.unroll"])
        if kind == "while":
            bound = self.name("bound")
            self.emit(f"{bound} = {self.count()}")
            self.emit(f"{index} = 0")
            header = f"while {index} < {bound}:"
        else:
            bounds = (
                "2"
                if kind == "T.unroll"
                else self.random.choice(["", "", "", "1, "]) + self.count()
            )
            header = f"for {index} in {kind}({bounds}):"
        with self.block(header):
            self.scope["index"].append(index)
            self.statements(self.random.choice([1, 1, 2]))
            if kind == "while":
                self.emit(f"{index} = {index} + 1")

    def product_loop(self):
        """Nothing but products, which lets the warpgroups run apart."""
        index = self.name("k")
        kind = self.random.choice(["T.pipelined", "range"])
        with self.block(f"for {index} in {kind}({self.count()} + {self.random.choice([0, 4])}):"):
            self.scope["index"].append(index)
            for _ in range(self.random.randint(1, 3)):
                self.product()

    def branch(self):
        with self.block(f"if {self.condition()}:"):
            self.statements(1)
        if self.chance(0.4):
            with self.block("else:"):
                self.statements(1)

    def product(self):
        self.emit(f"Tx.matmul({self.random.choice(self.scope['sum'])}, {self.operands()})")

    def update(self):
        name = self.random.choice(self.scope["sum"])
        forms = ["{} + {}", "{} - {}", "T.max({}, {})", "-{} + {}"]
        self.emit(f"{name} = " + self.random.choice(forms).format(name, self.term()))

    def swap(self):
        first, second = self.scope["sum"][0], self.scope["sum"][-1]
        spare = self.name("spare")
        for line in (f"{spare} = {first}", f"{first} = {second}", f"{second} = {spare}"):
            self.emit(line)

    def chained_loop(self):
        """A second product on the result of a first, with a running maximum, as in attention."""
        if self.bn > 64:
            self.loop()
            return
        name, index, top = self.random.choice(self.scope["sum"]), self.name("k"), self.name("top")
        self.emit(f"{top} = T.tile(({self.bm}, 1), 'float32', fill=-1)")
        with self.block(f"for {index} in T.pipelined({self.count()}):"):
            self.scope["index"].append(index)
            scores = self.name("scores")
            self.emit(f"{scores} = {self.small(f'Tx.dot({self.operands()})')}")
            self.emit(f"{top} = T.max({top}, {scores}.max(1))")
            if self.chance(0.7):
                self.emit(f"{name} = {top} - {name}")
            tensor = self.tensor("V", (4 * self.bn, self.bn), self.dtype)
            values = f"Tx.load({tensor}, ({index} * {self.bn}, 0), {(self.bn, self.bn)})"
            self.emit(f"Tx.matmul({name}, {scores}.astype('{self.dtype}'), {values}, trans_b=True)")
            for _ in range(self.random.choice([0, 0, 1, 2])):
                self.random.choice([self.product, self.update, self.store_step])()
        self.emit(f"{name} = {name} + {top}")

    def statements(self, count):
        choices = {
            self.loop: [0, 8, 1, 0][min(self.depth, 3)],
            self.product_loop: [0, 3, 0.5, 0][min(self.depth, 3)],
            self.branch: [0, 1, 1.5, 0][min(self.depth, 3)],
            self.product: 2 if self.depth == 1 else 8,
            self.update: 2.5,
            self.swap: 0.4,
            self.store_step: 0 if self.depth == 1 else 1,
            self.chained_loop: 2 if self.depth == 1 else 0.2,
            lambda: self.store(self.random.choice(self.scope["sum"])): 0.4,
        }
        for statement in self.random.choices(list(choices), list(choices.values()), k=count):
            statement()

    def source(self):
        parameters = ", ".join(
            f"{name}: T.Buffer(({', '.join(map(str, shape))},), '{self.tensors[name].dtype}')"
            for name, shape in self.shapes.items()
        )
        body = self.body
        if not self.is_persistent:
            body = [f"m, n = T.cta_id([{self.grid}])", *(line[4:] for line in body[1:])]
        lines = [
            "from tirx import T, Tx",
            "def program(M, N, K):",
            "    @T.prim_func",
            f"    def kernel({parameters}):",
            "        T.device_entry()",
            *("        " + line for line in body),
            "    return kernel",
        ]
        return "\n".join(lines) + "\n"

    def options(self):
        """Compiler options, which must not change the result."""
        pipelines = self.chance(0.85)
        bound = {extent for shape in self.shapes.values() for extent in shape}
        dynamic = [name for name in self.sizes if name in bound and self.chance(0.15)]
        return {
            "defines": {name: size for name, size in self.sizes.items() if name not in dynamic},
            "dynamic": dynamic,
            "stages": self.random.choice([None, None, None, 1, 2, 3]) if pipelines else None,
            "cluster": self.random.choice([None, None, 2]) if self.is_persistent else None,
            "no_pipeline": not pipelines,
            "no_warp_specialize": self.chance(0.25),
        }
