"""Starts a framework as a kernel peer, or with --detect says whether it is here."""

import argparse
import ctypes
import importlib
import importlib.metadata
import os
import sys

PACKAGES = {
    "pytorch": ["torch"],
    "tensorflow": ["tensorflow"],
    "mlx": ["mlx"],
    "numpy": ["numpy", "scipy"],
}
GPU_DRIVERS = ["/dev/nvidiactl", "/dev/kfd", "/dev/dxg"]


def version_of(package: str) -> str:
    """Without importing it, which takes seconds."""
    for name in (package, f"{package}_cpu", f"{package}_rocm"):
        try:
            return importlib.metadata.version(name)
        except importlib.metadata.PackageNotFoundError:
            continue
    sys.exit(f"{sys.executable} has no {package} (KERNELS_PYTHON can name another Python)")


def keep_freed_memory() -> None:
    """Frameworks allocate each result. Else glibc would unmap it, and fault it in again."""
    trim_threshold, most_mappings = -1, -4
    mallopt = getattr(ctypes.CDLL(None), "mallopt", None)
    if mallopt is not None:
        mallopt(trim_threshold, 2**31 - 1)
        mallopt(most_mappings, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("framework", choices=PACKAGES)
    parser.add_argument("--composed", action="store_true", help="use no fused operation")
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--detect", action="store_true")
    options = parser.parse_args()

    if options.detect:
        print(" with SciPy ".join(map(version_of, PACKAGES[options.framework])), flush=True)
        if not options.gpu:
            return
        if sys.platform == "linux" and not any(map(os.path.exists, GPU_DRIVERS)):
            sys.exit("there is no GPU driver")

    protocol = importlib.import_module("protocol")
    replies = protocol.take_stdout()
    keep_freed_memory()
    module = importlib.import_module(f"peer_{options.framework}")
    framework = module.Peer(int(os.environ["KERNELS_THREADS"]), options.gpu)
    if options.detect:
        print(f"device: {framework.device}", file=replies)
    else:
        prepare = importlib.import_module("planner").prepare
        protocol.serve(lambda case: prepare(framework, case, options.composed), replies)


if __name__ == "__main__":
    main()
