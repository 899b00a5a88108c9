"""Seeded random tile programs with the loops for which the compiler has special schedules."""

from generator import Generator


class SplitGenerator(Generator):
    """One loop that only accumulates, which several CTAs share, and then any epilogue."""

    def choose_hints(self):
        return f"split={self.random.choice([2, 3, 4, 8])}"

    def compute_sums(self):
        for _ in range(self.random.choice([1, 1, 2])):
            name = self.name("sum")
            self.emit(f"{name} = T.tile({(self.bm, self.bn)}, 'float32', fill=0)")
            self.scope["sum"].append(name)
        index, first = self.name("k"), self.random.choice([0, 0, 1])
        end = f"T.ceildiv(K, {self.bk}) + {self.random.choice([0, 3])}"
        end = self.random.choice([end, end, "Ends[m % 4]"])
        self.tensor("Ends", (4,), "int32", -1, 9)
        with self.block(f"for {index} in T.pipelined({first}, {end}):"):
            self.scope["index"].append(index)
            for name in self.scope["sum"]:
                if self.chance(0.25):
                    self.emit(f"{name} = {name} + Tx.dot({self.operands()}) * 2.0")
                else:
                    self.emit(f"Tx.matmul({name}, {self.operands()})")
        for _ in range(self.random.choice([0, 1, 1])):
            self.update()

    def options(self):
        return {**super().options(), "cluster": None}


class LoopGenerator(Generator):
    """Loops that scale their sums, and chain their products."""

    def choose_tile(self):
        pick = self.random.choice
        return pick([256, 256, 256, 250, 128, 64]), pick([16, 32, 64, 96, 128]), pick([16, 32])

    def rows_now(self):
        """A column that is true in some steps, and then for the rows of some warps."""
        return f"(Tx.rows({self.bm}) // {self.random.choice([1, 24, 100])} == {self.index()})"

    def update(self):
        name, rows = self.random.choice(self.scope["sum"]), self.rows_now()
        forms = [
            f"{name} * Tx.where({rows}, {self.random.choice([-1.0, 0.0])}, 1.0)",
            f"Tx.where({rows}, 2.0 - {name}, {name})",
            f"Tx.where({rows}, {name}, 1.0)",
            f"Tx.where({name} > 9.0, 0.0, {name})",
            f"{name} * Tx.where(Tx.columns({self.bn}) == {self.index()}, -1.0, 1.0)",
        ]
        # An index tile would be folded into the update, which then stays in registers.
        form = self.random.choice(forms)
        if rows in form and self.chance(0.8):
            table = self.tensor("Steps", ("M",), "int32", 0, 60)
            column = f"Tx.load({table}, (m * {self.bm},), ({self.bm},)).T"
            form = form.replace(rows, f"({column} == {self.index()})")
        self.emit(f"{name} = {form}")

    def chained_loop(self):
        name, index = self.random.choice(self.scope["sum"]), self.name("k")
        with self.block(f"for {index} in T.pipelined({self.count()}):"):
            self.scope["index"].append(index)
            scores = self.name("scores")
            self.emit(f"{scores} = {self.small(f'Tx.dot({self.operands()})')}")
            if self.chance(0.5):
                self.emit(f"{scores} = {scores} - {scores}.max({self.random.choice([0, 1, 1])})")
            for _ in range(self.random.choice([0, 1, 1, 2])):
                self.update()
            tensor = self.tensor("V", (4 * self.bn, self.bn), self.dtype)
            values = f"Tx.load({tensor}, ({index} * {self.bn}, 0), {(self.bn, self.bn)})"
            self.emit(f"Tx.matmul({name}, {scores}.astype('{self.dtype}'), {values}, trans_b=True)")
            if self.chance(0.3):
                self.statements(1)

    def statements(self, count):
        if self.depth == 1 and self.chance(0.7):
            self.chained_loop()
            count -= 1
        super().statements(count)
