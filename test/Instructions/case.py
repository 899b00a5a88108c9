"""Builds a PTX kernel together with what it must leave in memory.

A kernel has one buffer, `data`, which holds its inputs and its results. These registers are set:

    %data  the buffer's address       %thread  the thread's index in its CTA
    %smem  dynamic shared memory      %id      the thread's index in the grid
    %cta   the CTA's index            %first   true in each CTA's first thread

The registers %p0..., %h0..., %r0... and %d0... are free, and have 1, 16, 32 and 64 bits.
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from launching import Kernel, buffer, pointer, tensor_map_argument

POISON = 0xA5
SHARED_BYTES = 96 * 1024
#: Shared memory before this offset is left to mbarriers.
TILE = 1024

_PROLOGUE = """
.reg .pred %first, %more, %p<8>;
.reg .b16 %h<8>;
.reg .b32 %thread, %cta, %id, %smem, %cursor, %near, %word<4>, %r<160>;
.reg .b64 %data, %at, %d<16>;
ld.param.u64 %data, [data];
cvta.to.global.u64 %data, %data;
mov.u32 %smem, dynamic;
mov.u32 %thread, %tid.x;
mov.u32 %cta, %ctaid.x;
mov.u32 %id, %ntid.x;
mad.lo.u32 %id, %id, %cta, %thread;
setp.eq.u32 %first, %thread, 0;
"""


def registers(first, count, prefix="%r"):
    return [f"{prefix}{first + i}" for i in range(count)]


def braces(names):
    return "{" + ", ".join(names) + "}"


def raw_bytes(array):
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


@dataclass
class Result:
    label: str
    offset: int
    expected: np.ndarray
    #: Maps two arrays of results to an array that says where they agree.
    agree: Callable
    #: Maps a flat index to words that help to find the cause of a mismatch.
    describe: Callable

    def read(self, data):
        part = data[self.offset : self.offset + self.expected.nbytes]
        return part.view(self.expected.dtype).reshape(self.expected.shape)


class Case:
    def __init__(self, name, threads=128, ctas=1, cluster=1):
        self.threads, self.ctas, self.cluster = threads, ctas, cluster
        self.ids = np.arange(threads * ctas)
        self.rng = np.random.default_rng(zlib.crc32(name.encode()))
        #: PTX at the module's level, and between the entry's parameters and its body.
        self.declarations = self.directives = ""
        self._body = [_PROLOGUE]
        self._data = bytearray()
        self._inputs = {}
        self._results = []
        self._maps = []

    def random(self, shape, dtype=np.uint32):
        """Random bits."""
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        return self.rng.integers(0, 256, size, np.uint8).view(dtype).reshape(shape)

    def numbers(self, shape, dtype):
        """Random values, none of them a NaN."""
        if np.dtype(dtype).kind == "f":
            return self.rng.standard_normal(shape).astype(dtype)
        return self.random(shape, dtype)

    def emit(self, text):
        self._body.append(text)

    def _append(self, content):
        self._data += bytes([POISON]) * (-len(self._data) % 256)
        offset = len(self._data)
        self._data += content
        return offset

    def input(self, array):
        """Returns the offset in `data` of memory that holds `array` and is only read."""
        content = array.tobytes()
        if content not in self._inputs:
            self._inputs[content] = self._append(content)
        return self._inputs[content]

    def output(self, label, expected, initial=None, agree=np.equal, describe=lambda index: ""):
        """Returns the offset in `data` of memory that must end as `expected`."""
        poison = bytes([POISON]) * expected.nbytes
        offset = self._append(poison if initial is None else initial.tobytes())
        self._results.append(Result(label, offset, expected, agree, describe))
        return offset

    def _each_register(self, template, names, array, offset):
        names = [names] if isinstance(names, str) else names
        stride = array.nbytes // len(self.ids)
        size = stride // len(names)
        self.emit(f"mad.wide.u32 %at, %id, {stride}, %data;")
        for i, name in enumerate(names):
            self.emit(template.format(bits=8 * size, name=name, at=f"[%at+{offset + i * size}]"))

    def load(self, names, array):
        """Gives thread i the row array[i], in one register or spread over a list of them."""
        self._each_register("ld.global.b{bits} {name}, {at};", names, array, self.input(array))

    def load_predicate(self, name, array):
        self.load("%word0", array.astype(np.uint32))
        self.emit(f"setp.ne.u32 {name}, %word0, 0;")

    def expect(self, label, names, expected, **options):
        """Requires thread i to hold expected[i] in the registers."""
        offset = self.output(label, expected, **options)
        self._each_register("st.global.b{bits} {at}, {name};", names, expected, offset)

    def expect_predicate(self, label, name, expected):
        self.emit(f"selp.u32 %word0, 1, 0, {name};")
        self.expect(label, "%word0", np.broadcast_to(expected, self.ids.shape).astype(np.uint32))

    def _sweep(self, size, step):
        """Runs `step` on each 16 bytes, with %near in shared memory and %at in the CTA's part."""
        self.emit(f"""{{
            bar.sync 0;
            shl.b32 %cursor, %thread, 4;
          next:
            setp.lt.u32 %more, %cursor, {size};
            @!%more bra done;
            add.u32 %near, %smem, %cursor;
            mad.lo.u32 %word0, %cta, {size}, %cursor;
            cvt.u64.u32 %at, %word0;
            add.u64 %at, %at, %data;
            {step.replace("WORDS", braces(registers(0, 4, "%word")))}
            add.u32 %cursor, %cursor, {16 * self.threads};
            bra next;
          done:
            fence.proxy.async;
            bar.sync 0;
        }}""")

    def fill_shared(self, offset, image):
        """Gives each CTA an equal part of `image`, visible to all threads and engines."""
        self._sweep(
            image.nbytes // self.ctas,
            f"ld.global.v4.b32 WORDS, [%at+{self.input(image)}];"
            f"st.shared.v4.b32 [%near+{offset}], WORDS;",
        )

    def poison_shared(self, offset, size):
        self.fill_shared(offset, np.full(size * self.ctas, POISON, np.uint8))

    def expect_shared(self, label, offset, expected, **options):
        self._sweep(
            expected.nbytes // self.ctas,
            f"ld.shared.v4.b32 WORDS, [%near+{offset}];"
            f"st.global.v4.b32 [%at+{self.output(label, expected, **options)}], WORDS;",
        )

    def meet(self):
        """A barrier for the whole cluster."""
        self.emit("barrier.cluster.arrive; barrier.cluster.wait;")

    def init_barrier(self, offset, count):
        self.emit(f"""
            @%first mbarrier.init.shared::cta.b64 [%smem+{offset}], {count};
            fence.mbarrier_init.release.cluster;
            fence.proxy.async;""")
        self.meet()

    def wait(self, offset, parity):
        self.emit(f"""{{
          again:
            mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64
                %more, [%smem+{offset}], {parity};
            @!%more bra again;
        }}""")

    def load_tensor_map(self, name, offset, **fields):
        """Puts in a register the address of a map of the tensor at `offset` in `data`."""
        self.emit(f"mov.u64 {name}, map{len(self._maps)}; cvta.param.u64 {name}, {name};")
        self._maps.append({"base": "data", "byte_offset": offset, **fields})

    def kernel(self):
        maps = range(len(self._maps))
        parameters = "".join(f", .param .align 64 .b8 map{i}[128]" for i in maps)
        lines = [
            ".version 8.8\n.target sm_90a\n.address_size 64",
            ".extern .shared .align 1024 .b8 dynamic[];",
            self.declarations,
            f".visible .entry test(.param .u64 data{parameters}) {self.directives}",
            "{",
            *self._body,
            "ret;\n}\n",
        ]
        return Kernel(
            "\n".join(lines),
            entry="test",
            arch="sm_90a",
            parameters=[buffer("data", "uint8", [len(self._data)], written=True)],
            arguments=[pointer("data"), *map(tensor_map_argument, maps)],
            tensor_maps=self._maps,
            grid=[self.ctas],
            block=[self.threads],
            cluster=[self.cluster],
            shared_bytes=SHARED_BYTES,
        )

    def initial_data(self):
        return np.frombuffer(self._data, np.uint8).copy()

    def expected_data(self):
        data = self.initial_data()
        for result in self._results:
            result.read(data)[...] = result.expected
        return data

    def mismatches(self, actual, wanted):
        """A line for each result on which two final states of `data` disagree."""
        lines = []
        stray = actual != wanted
        for result in self._results:
            stray[result.offset : result.offset + result.expected.nbytes] = False
            got, want = result.read(actual), result.read(wanted)
            wrong = np.flatnonzero(~result.agree(got, want))
            if wrong.size:
                at = wrong[0]
                show = hex if got.dtype.kind == "u" else str
                lines.append(
                    f"{result.label}: {wrong.size} of {got.size} differ; [{at}] is "
                    f"{show(got.flat[at])}, not {show(want.flat[at])} {result.describe(at)}"
                )
        if stray.any():
            lines.append(f"byte {np.flatnonzero(stray)[0]} is no result, but was written")
        return lines
