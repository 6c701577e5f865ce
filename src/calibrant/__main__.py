"""The `calibrant` program. Unlike the library, it has its process to itself, and tunes it."""

import gc
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import LazyLoader
from typing import Any

from calibrant import cli

# SciPy's import touches every part of NumPy. These would bring unittest, pytest and more with them.
_UNUSED = ("numpy.testing", "numpy.f2py")


class _Deferring:
    """An import finder, by which those parts are not run unless something in them is used."""

    @staticmethod
    def find_spec(name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _UNUSED else None
        if spec and spec.loader:
            spec.loader = LazyLoader(spec.loader)
        return spec


def main() -> int:
    # The matrices are small and the work has threads of its own, so BLAS's would only compete.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.meta_path.insert(0, _Deferring)
    # Imports make many objects and no garbage.
    gc.set_threshold(1_000_000)
    # Once it has freed a block so large, glibc reuses smaller ones without asking the system again.
    bytes(30 << 20)
    try:
        return cli.main()
    finally:
        gc.freeze()  # nor need they be searched for it on the way out


if __name__ == "__main__":
    sys.exit(main())
