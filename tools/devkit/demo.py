"""Compiles the last GEMM sample for Blackwell, simulates it, and compares it with NumPy."""

import support

SAMPLE = support.SAMPLES / "gemm" / "blackwell" / "09_two_consumers.tirx"
CUBIN = support.BUILD / "gemm.cubin"
M, N, K = 1024, 1024, 512


def main() -> None:
    sizes = {"M": M, "N": N, "K": K}
    flags = support.flags(sizes)
    sample, cubin, tirxc = (
        path.relative_to(support.ROOT) if path.is_relative_to(support.ROOT) else path
        for path in (SAMPLE, CUBIN, support.TIRXC)
    )

    print("\nCompiling a warp-specialized GEMM for Blackwell (sm_100a):")
    print(f"  {tirxc} {sample} {' '.join(flags)} -o {cubin}", flush=True)
    support.tirxc(SAMPLE, *flags, "-o", CUBIN)
    print(f"  wrote {CUBIN.stat().st_size} bytes")

    print("Running it in the simulator, on random float16 matrices:")
    print(f"  {tirxc} run {sample} {' '.join(flags)} --device sim \\")
    print("      --in A=A.npy --in B=B.npy --out D=D.npy", flush=True)
    error = support.assert_gemm_right(SAMPLE, M, N, K, device="sim")
    allowed = support.GEMM_TOLERANCE["float16"]
    print(f"The result is right: it differs from NumPy's by {error:.1e} ({allowed:.0e} allowed).")


if __name__ == "__main__":
    main()
