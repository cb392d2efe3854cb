"""Names that load when they are first used, and modules that are found under their old names."""

import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class _MovedModules(MetaPathFinder, Loader):
    """Asked last, so only for modules that no file provides."""

    def __init__(self) -> None:
        self.new_names: dict[str, str] = {}

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self.new_names else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(self.new_names[module.__name__])


_MOVED = _MovedModules()
sys.meta_path.append(_MOVED)


def keep_old_modules(package: str, moved: Mapping[str, str]) -> None:
    """Keep modules importable where a release had them: pickles and checkpoints name them so."""
    _MOVED.new_names |= {f"{package}.{old}": f"{package}.{new}" for old, new in moved.items()}


def lazy_names(package: str, modules: Mapping[str, str]) -> Callable[[str], Any]:
    """A package's `__getattr__`, from the submodule that defines each name."""

    def load(name: str) -> Any:
        if name in modules:
            return getattr(import_module(f"{package}.{modules[name]}"), name)
        if f"{package}.{name}" in _MOVED.new_names:
            return import_module(f"{package}.{name}")
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return load
