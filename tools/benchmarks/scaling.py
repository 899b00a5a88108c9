"""Compares the cost of compiling a source with that of one ten times its size."""

import argparse
import statistics
import tempfile
from pathlib import Path

import builds
import support

KERNEL = """from tirx import T, Tx
{host}
@T.prim_func
def kernel(A: T.Buffer((4096, 64), "float32"), n: T.int32):
    T.device_entry()
    t = T.thread_id([64])
    x = A[0, t]
{body}
    A[0, t] = x
"""
TILE_PROGRAM = """from tirx import T, Tx
@T.prim_func
def kernel(A: T.Buffer((4096, 64), "float32"), B: T.Buffer((4096, 64), "float32")):
    T.device_entry()
    for m in T.tiles(64):
        x = Tx.load(A, (m * 64, 0), (64, 64)) + 0.0
{body}
        Tx.store(B, (m * 64, 0), x)
"""
NEST = """@T.inline
def nest(A, t, x, depth):
    if x > T.float32(depth):
        y = x * x + 0.5
        A[depth, t] = y
        if depth > 1:
            nest(A, t, y, depth - 1)
"""


def repeated(text: str, size: int) -> str:
    return "\n".join(text.format(i=i) for i in range(size))


def source(kind: str, size: int) -> str:
    host, body = "", ""
    match kind:
        case "functions":
            host = repeated("def f{i}(a, b):\n    return [a + b, {i}]", size)
        case "compile-time steps":
            host = f"table = {{}}\nfor i in range({size}):\n    table[i] = str(i)"
        case "statements":
            body = repeated("    x = x * x + {i}.5", size)
        case "loads and stores":
            body = repeated("    A[{i} + 1, t] += x", size)
        case "branches":
            body = repeated("    if x > {i}.5:\n        x = x * A[{i}, t]", size)
        case "nested branches":
            host, body = NEST, f"    nest(A, t, x, {size})"
        case "loops":
            body = repeated("    for i in range(n):\n        x = x * A[i, t] + {i}.5", size)
        case "array loops":
            body = '    R = T.alloc_local((8,), "float32")\n' + repeated(
                "    for i in range(8):\n        R[i] = x * A[i, t] + {i}.5\n    x = R[0] * R[7]",
                size,
            )
        case "unrolled iterations":
            body = f"    for i in T.unroll({size}):\n        x = x * x + T.float32(i)"
        case "barriers":
            body = '    S = T.alloc_buffer((64,), "float32", scope="shared")\n' + repeated(
                "    S[t] = x\n    T.cuda.cta_sync()\n    x += S[(t + {i}) % 64]\n"
                "    T.cuda.cta_sync()",
                size,
            )
        case "live values":
            body = "\n".join(
                repeated(text, size) for text in ("    v{i} = x * {i}.5", "    x = x * v{i} + 1.5")
            )
        case "repeated reads":
            body = "\n".join([repeated("    x = x * x + A[{i}, t]", size)] * 2)
        case "inlined calls":
            host = "@T.inline\ndef step(x, c):\n    return T.exp2(x) * c"
            body = repeated("    x = step(x, {i}.5)", size)
        case "tile operations":
            return TILE_PROGRAM.format(body=repeated("        x = x * x + {i}.5", size))
        case "integer tiles":
            step = "        y = Tx.where((y + Tx.rows(64)) % 3 == 0, y + 5, y * 2 + {i}) % 101"
            lines = ['        y = x.astype("int32")', repeated(step, size), "        x += y"]
            return TILE_PROGRAM.format(body="\n".join(lines))
    return KERNEL.format(host=host, body=body)


SIZES = {
    "functions": 20000,
    "compile-time steps": 50000,
    "statements": 4000,
    "loads and stores": 200,
    "branches": 400,
    "nested branches": 40,
    "loops": 30,
    "array loops": 100,
    "unrolled iterations": 4000,
    "barriers": 200,
    "live values": 1000,
    "repeated reads": 400,
    "inlined calls": 1000,
    "tile operations": 80,
    "integer tiles": 6,
}


def compile_to_ptx(kind: str, size: int) -> builds.Cost:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernel.tirx")
        path.write_text(source(kind, size))
        return builds.measure(support.TIRXC, path, "-o", path.with_suffix(".ptx"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kind", action="append", choices=SIZES, help="by default, all")
    parser.add_argument("--turns", type=int, default=5, help="the median turn counts")
    options = parser.parse_args()

    print(f"{'':20}{'size':>8}{'seconds':>9}{'MB':>6}{'10x: time':>12}{'memory':>8}")
    for kind in options.kind or SIZES:
        size = SIZES[kind]
        turns = [[compile_to_ptx(kind, n) for n in (size, 10 * size)] for _ in range(options.turns)]
        small, large = zip(*turns, strict=True)
        seconds = statistics.median(cost.seconds for cost in small)
        print(
            f"{kind:20}{size:8}{seconds:9.2f}{small[0].peak_megabytes:6.0f}"
            f"{builds.median_ratio(large, small):12.1f}"
            f"{large[0].peak_megabytes / small[0].peak_megabytes:8.1f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
