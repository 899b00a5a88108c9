"""The compiler's tools, for a jitted function with example arguments."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _arrays, _native, _simulator, _sizes, _targets, _tuning
from ._call import Call
from ._errors import ArgumentError, translating, warn
from ._kernel import Kernel, StrPath
from ._program import Request
from ._reports import Estimate, Picture, Text, Tuning
from ._simulator import Finding
from ._variant import Variant

if TYPE_CHECKING:
    from ._jit import Function


def _text_of(result: "_native.Compiled") -> str:
    return result["output"].decode(errors="replace")


class Example:
    """A jitted function with arguments, from `Function.bind`. No method changes the arguments.

    Each works on the kernel for exactly these sizes, as it has been tuned if it has.
    """

    def __init__(self, function: "Function", call: Call) -> None:
        self._function = function
        self._call = call
        self._sizes = _sizes.sizes_of(function._parameters, call)

    def __repr__(self) -> str:
        return f"<tirxc.Example of {self._function!r}>"

    def _own_arch(self) -> str:
        return _targets.choose(self._call.device, self._function._arch).arch

    def _untuned(self, arch: str | None) -> Request:
        request = self._function._read(self._call).request(_sizes.name_symbols(self._sizes, {}))
        return self._function._request(request, arch or self._own_arch())

    def _request(self, arch: str | None = None) -> Request:
        key = (
            self._function._read(self._call).text,
            self._call.arguments,
            arch or self._own_arch(),
        )
        tuned = self._function._tuned.get(key)
        return tuned.request if tuned else self._untuned(arch)

    def _variant(self, arch: str | None = None) -> Variant:
        return self._function._compile(self._request(arch), self._call)

    def _host_inputs(self) -> list[Any]:
        pairs = zip(self._call.values, self._call.arguments, strict=True)
        return [_arrays.to_host(value) for value, argument in pairs if argument]

    def kernel(self, arch: str | None = None) -> Kernel:
        """It takes the tensors and run-time scalars, and then the tensors of `T.empty`."""
        with translating():
            return self._variant(arch).kernel

    def explain(self, arch: str | None = None) -> str:
        """What the compiler decided and why, as `tirxc explain` tells it."""
        with translating():
            request = self._request(arch)
            result = _native.explain(request.arguments, dict(request.files))
        warn(result["warnings"])
        return Text(_text_of(result))

    def buffers(self, arch: str | None = None) -> str:
        """Lists the buffers that `layout` can draw."""
        with translating():
            request = self._request(arch)
            return Text(_text_of(_native.draw(request.arguments, dict(request.files), None, False)))

    def layout(self, buffer: str | int, arch: str | None = None) -> Picture:
        """Shows where the elements of a buffer or a tile live, given its name or its number."""
        with translating():
            request = self._request(arch)
            svg, text = (
                _text_of(_native.draw(request.arguments, dict(request.files), str(buffer), as_svg))
                for as_svg in (True, False)
            )
            return Picture(svg, text)

    def check(
        self,
        arch: str | None = None,
        *,
        schedules: int | None = None,
        seed: int | None = None,
        sms: int | None = None,
    ) -> list[Finding]:
        """Looks for races, deadlocks and other faults, as `tirxc.check` does."""
        with translating():
            program, inputs = self._variant(arch).kernel._program, self._host_inputs()
            outputs = program.parameters[len(inputs) :]
            return _simulator.check(program, inputs, {}, schedules, seed, sms, outputs)

    def estimate(self, gpu: str | None = None, *, clock: float | None = None) -> Estimate:
        """Times the kernel on a model of "h100", "b200" or "b300". `clock` is in GHz."""
        with translating():
            if gpu is not None and gpu not in _native.CHIP_ARCHS:
                raise ArgumentError(f"`gpu` is one of {', '.join(_native.CHIP_ARCHS)}, not {gpu!r}")
            if clock is not None and not 0.1 <= clock <= 10:
                raise ArgumentError(f"`clock` must be from 0.1 to 10 GHz, not {clock}")
            program = self._variant(_native.CHIP_ARCHS[gpu] if gpu else None).kernel._program
            inputs = dict(zip(program.parameters, self._host_inputs(), strict=False))
            launch = _simulator.prepare(program, inputs, {})
            microseconds, limit, text, svg, messages = launch.estimate(gpu, clock)
        warn(messages)
        return Estimate(microseconds, limit, text, Picture(svg, "<a timeline; see `save`>"))

    def tune(
        self,
        *,
        stages: Iterable[int] = (),
        cluster: Iterable[int] = (),
        tolerance: float | None = None,
        repeat: int = 30,
    ) -> Tuning:
        """Times each value of `T.choice` on a GPU, with each of these `stages` and `cluster` sizes.

        Calls with these sizes then use the fastest whose results agree with the untuned kernel's.
        """
        with translating():
            _simulator.check_count("repeat", repeat, 1, 100000)
            if tolerance is not None and not 0 <= tolerance <= 1:
                raise ArgumentError(f"`tolerance` must be from 0 to 1, not {tolerance}")
            device = self._call.device or 0
            request = self._untuned(_targets.choose(device, self._function._arch).arch)

            def build(options: _tuning.Options) -> Variant:
                return self._function._compile(request.with_options(options), self._call)

            candidates = _tuning.list_candidates(build(()).picks, stages, cluster)
            inputs = self._host_inputs()
            best = _tuning.find_fastest(candidates, build, inputs, device, tolerance, repeat)
            self._function._prefer(
                self._function._read(self._call), self._call, build(best.options)
            )
            return best

    def _request_with(
        self, dynamic: Mapping[str, str | Iterable[str]], arch: str | None
    ) -> Request:
        symbols, multiples = {}, {}
        for promise, sizes in dynamic.items():
            name, _, multiple = promise.partition("%")
            if not name.isidentifier() or not (multiple or "1").isdecimal():
                raise ArgumentError(f"`dynamic` has the key {promise!r}, not NAME or NAME%MULTIPLE")
            multiples[name] = int(multiple or 1)
            for size in [sizes] if isinstance(sizes, str) else sizes:
                if size not in self._sizes:
                    known = ", ".join(self._sizes)
                    raise ArgumentError(f"`dynamic` names `{size}`, which is none of {known}")
                symbols[size] = name
        program = self._function._read(self._call)
        return self._function._request(
            program.request(symbols, multiples), arch or self._own_arch()
        )

    def export(
        self,
        path: StrPath,
        arch: str | None = None,
        *,
        dynamic: Mapping[str, str | Iterable[str]] | None = None,
        prefix: str | None = None,
    ) -> None:
        """Writes a .cubin, a .ptx, a C header (.h) or a manifest (.json), by the path's extension.

        `dynamic` names the sizes to leave open until launch, as in `{"M": "X.shape[0]", "K%8":
        ["X.shape[1]", "W.shape[1]"]}`. `prefix` starts the names in a header.
        """
        with translating():
            path = Path(path)
            if path.suffix not in (".cubin", ".ptx", ".h", ".json"):
                raise ArgumentError(f"`{path}` must end in .cubin, .ptx, .h or .json")
            if prefix is not None and path.suffix != ".h":
                raise ArgumentError("`prefix` goes with a C header")
            request = self._request_with(dynamic, arch) if dynamic else self._request(arch)
            kernel = self._function._compile(request, self._call).kernel
            if path.suffix == ".h":
                header = _native.make_header(kernel.image, prefix or kernel.manifest["name"])
                path.write_text(header, encoding="utf-8")
            elif path.suffix == ".json":
                path.write_text(kernel._program.manifest + "\n", encoding="utf-8")
            else:
                path.write_bytes(kernel.image if path.suffix == ".cubin" else kernel._program.image)

    def operator(self) -> tuple[Any, tuple[Any, ...]]:
        """PyTorch's operator for this call, and its arguments, for `torch.library.opcheck`."""
        if self._call.framework is not _arrays.TORCH:
            raise ArgumentError("an operator needs PyTorch's tensors as its example")
        from . import _operator

        found = _operator.operator_for(self._function, self._call.values)
        return found.overload, found.select(self._call.values)
