"""Pack a job for another process, with the code that only this one has.

These bytes pass between a user's own processes. Nothing that is stored is ever a pickle.
"""

import contextlib
import io
import linecache
import pickle
import site
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterator
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

import shapegym
from shapegym.core.errors import ShapegymError

_lock = threading.Lock()


class _Pickler(cloudpickle.Pickler):
    """Also gathers the source of methods that call `super()`, without which they cannot compile."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.sources: dict[str, list[str]] = {}

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, FunctionType) and "__class__" in obj.__code__.co_freevars:
            self.sources[obj.__code__.co_filename] = linecache.getlines(obj.__code__.co_filename)
        return super().reducer_override(obj)


def loose_modules() -> list[ModuleType]:
    """The imported files that belong to no package and are not installed: a script's neighbours."""
    libraries = (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib"))

    def is_loose(name: str, module: Any) -> bool:
        if "." in name or type(module) is not ModuleType or name != module.__name__:
            return False
        file = vars(module).get("__file__") or ""
        return (
            file.endswith(".py")
            and "__path__" not in vars(module)
            and not file.startswith(libraries)
        )

    return [module for name, module in list(sys.modules.items()) if is_loose(name, module)]


@contextlib.contextmanager
def _by_value(modules: list[ModuleType]) -> Iterator[None]:
    with _lock, contextlib.ExitStack() as stack:
        already = cloudpickle.list_registry_pickle_by_value()
        for module in modules:
            if module.__name__ not in already:
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


def pack_job(work: Callable[[Any], Any], job: Any, modules: list[ModuleType]) -> bytes:
    pickler = _Pickler(file := io.BytesIO())
    try:
        with _by_value(modules):
            pickler.dump((work, job))
    except (TypeError, pickle.PicklingError) as error:
        raise ShapegymError(
            f"An agent or the task holds something that cannot be sent to a worker: {error}. "
            "Make it in `setup`, or fit without an executor."
        ) from error
    return pickle.dumps((shapegym.__version__, pickler.sources, file.getvalue()))


def run_packed(package: bytes) -> bytes:
    """Do a packed job, on a worker."""
    version, sources, packed = pickle.loads(package)
    if version != shapegym.__version__:
        raise ShapegymError(
            f"A worker has shapegym {shapegym.__version__}. Install {version} there."
        )
    for name, lines in sources.items():
        linecache.cache[name] = (0, None, lines, name)
    try:
        work, job = pickle.loads(packed)
    except ImportError as error:
        raise ShapegymError(f"A worker lacks a package: {error}. Install it there.") from error
    return cloudpickle.dumps(work(job))


unpack_result = pickle.loads
