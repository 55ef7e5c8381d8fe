"""Stands in for SGLang's compiled kernels, which it imports even where PyTorch does all the work.

Any name can be imported from this module, and raises if it is called. So SGLang's HTTP server, scheduler, cache and
logs are the real ones, and no test can pass on a kernel that did not run.
"""

from collections.abc import Callable


def __getattr__(name: str) -> Callable[..., None]:
    if name.startswith("__"):
        raise AttributeError(name)

    def missing_kernel(*_args: object, **_keywords: object) -> None:
        raise RuntimeError(f"sgl_kernel.{name} is a placeholder, and cannot run")

    return missing_kernel
