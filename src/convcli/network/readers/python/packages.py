"""What an import finds: a library that is known here, a file to read, or nothing."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

from convcli import files, limits
from convcli.network.readers.python import standard
from convcli.network.readers.python.language.attributes import Namespace
from convcli.network.readers.python.language.parsing import SourceFile, parse
from convcli.network.readers.python.language.run import Run, Scope
from convcli.network.readers.python.language.statements import execute
from convcli.network.readers.python.language.unread import DATA_PACKAGES
from convcli.network.readers.python.language.values import MISSING, Unknown
from convcli.network.readers.python.standard.builtins import Names

TORCH, KERAS = "convcli.network.readers.python.torch", "convcli.network.readers.keras.library"
_LIBRARIES = {
    **dict.fromkeys(
        ("torch", "pytorch_lightning", "lightning", "torchsummary", "torchinfo"), TORCH
    ),
    **dict.fromkeys(("torchvision", "timm", "einops", "torchaudio"), f"{TORCH}.ecosystem"),
    **dict.fromkeys(
        (
            "keras",
            "tensorflow",
            "tf_keras",
            "keras_core",
            "keras_applications",
            "keras_contrib",
            "tensorflow_addons",
        ),
        KERAS,
    ),
}
# Packages of models, whose installed source is read like the user's own.
_READ_IF_INSTALLED = r"timm(\.|$)|torchvision($|\.(models|ops|utils)\b)"
_LONGEST_FILE = 100 * limits.LAYERS
_LONGEST_RELAY = 2000  # a file that only hands on the names of others
_FOLDERS_UP = 4
_ENVIRONMENTS = ("VIRTUAL_ENV", "CONDA_PREFIX")


class ImportedModule(Namespace):
    """Its names come from a library, a file, and the modules under it, in that order."""

    def __init__(self, importer: "Importer", name: str, location: str = "") -> None:
        self.importer, self.name, self.location = importer, name, location
        self.assigned: dict[str, Any] = {}
        self._scope: Scope | None = None
        self._text: str | None = None
        files_ = (os.path.join(location, "__init__.py"), f"{location}.py")
        self.path = next((path for path in files_ if location and os.path.isfile(path)), "")

    @property
    def text(self) -> str:
        if self._text is None:
            limits.check(os.path.getsize(self.path), _LONGEST_FILE, self.path, "bytes")
            self._text = files.decode(files.read_bytes(self.path), self.path)
            self.importer.run.spend(len(self._text) // 1000)
        return self._text

    @property
    def scope(self) -> Scope | None:
        """The names of its file, which is read when they are first wanted."""
        if self._scope is None and self.path:
            run, title = self.importer.run, os.path.basename(self.path)
            source = SourceFile(
                self.path, title, is_installed=self.importer.is_installed(self.name)
            )
            statements = parse(self.text, source)
            run.spend(len(self.text) // 10)
            with run.apart():
                self._scope = Scope(run, source)
                self._scope.names |= {"__name__": self.name, "__file__": self.path}
                execute(statements, self._scope)
        return self._scope

    def assign(self, name: str, value: Any) -> None:
        if self.scope is not None:
            self.scope.bind(name, value)
        else:
            self.importer.run.changing(self.assigned, is_scope=True)
            self.assigned[name] = value

    def member(self, name: str) -> Any:
        found = Names(self) if name == "__dict__" else self.find(name)
        if found is MISSING or isinstance(found, Unknown):  # as in a circle of star imports
            child = self.importer.child(self, name)
            found = found if child is MISSING else child
        if found is MISSING:
            found = self.importer.unread(f"{self.name}.{name}")
            if name[:1].isupper() and not self.path:
                found.near = name, self.importer.library_names(self.name, "PACKAGES")
        return found

    def find(self, name: str, has_stand_ins: bool = True) -> Any:
        found = self.assigned.get(name, MISSING)
        if found is MISSING:
            found = self.importer.library_names(self.name, "PACKAGES").get(name, MISSING)
        if found is MISSING and self.scope is not None:
            found = self._find_in_file(name, self.scope)
        if found is MISSING and has_stand_ins:
            found = self.importer.library_names(self.name, "STAND_INS").get(name, MISSING)
        return found.fget(None) if isinstance(found, property) and found.fget else found

    def _find_in_file(self, name: str, scope: Scope) -> Any:
        found = scope.find(name)
        if isinstance(found, Unknown) and found.reason.endswith("in a circle"):
            return MISSING  # `from . import name`, in the package's own __init__.py
        for module in reversed(scope.star_imports) if found is MISSING else ():
            if isinstance(module, ImportedModule) and module.may_define(name):
                self.importer.run.spend(10)
                if (found := module.find(name, has_stand_ins=not module.path)) is not MISSING:
                    break
        return found

    def may_define(self, name: str) -> bool:
        """A quick look, which saves reading a hundred files to find one model."""
        if not self.path or self.path.endswith("__init__.py"):
            return True
        if len(self.text) < _LONGEST_RELAY and "import *" in self.text:
            return True
        starts = (f"\ndef {name}(", f"\nclass {name}(", f"\nclass {name}:", f"\n{name} =")
        return any(start in self.text or self.text.startswith(start[1:]) for start in starts)


class Importer:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._modules: dict[str, ImportedModule] = {}

    def __call__(self, path: str, level: int, source: SourceFile) -> Any:
        parts = [part for part in path.split(".") if part]
        folder = os.path.dirname(os.path.abspath(source.path))
        if level and source.path:
            for _ in range(level - 1):
                folder = os.path.dirname(folder)
            module: Any = self._at(folder)
        else:
            module = self._root(parts.pop(0) if parts else "", folder if source.path else "")
        for part in parts:
            if isinstance(module, ImportedModule):
                module = self.child(module, part)
        return module if isinstance(module, ImportedModule) else self.unread("." * level + path)

    def child(self, parent: ImportedModule, name: str) -> Any:
        path = f"{parent.name}.{name}"
        location = parent.location and os.path.join(parent.location, name)
        if path.startswith("torchvision.") and not re.match(_READ_IF_INSTALLED, path):
            location = ""
        if name.isidentifier() and _exists(location):
            return self._module(path, location)
        return self._module(path) if self._is_library(path) else MISSING

    def unread(self, path: str) -> Unknown:
        root = path.partition(".")[0]
        is_data = root in DATA_PACKAGES or bool(re.match(_DATA_PARTS, path))
        fault = "is not read" if root else "is not found beside the file"
        value = self.run.unknown(f"{path[:100]} {fault}", "data" if is_data else "anything")
        value.path = path
        if not is_data and self.is_installed(path) and not self._root(root, "").path:
            value.fix = advise_installing(root)
        if not root and (stem := path.lstrip(".")):
            above = "../" * (len(path) - len(stem) - 1)
            value.fix = f"Copy {above}{stem.replace('.', '/')[:100]}.py from the same project."
        return value

    def is_installed(self, name: str) -> bool:
        return bool(re.match(_READ_IF_INSTALLED, name))

    def library_names(self, path: str, table: str) -> Mapping[str, Any]:
        return self._tables(path, table).get(path, {})

    def _tables(self, path: str, table: str) -> Mapping[str, Mapping[str, Any]]:
        root = path.partition(".")[0]
        if root in _LIBRARIES:
            return getattr(import_module(_LIBRARIES[root]), table, {})
        return standard.packages_under(root) if table == "PACKAGES" else {}

    def _is_library(self, path: str) -> bool:
        names = (*self._tables(path, "PACKAGES"), *self._tables(path, "STAND_INS"))
        return any(name == path or name.startswith(f"{path}.") for name in names)

    def _root(self, name: str, folder: str) -> Any:
        if self._is_library(name) and not self.is_installed(name):
            return self._module(name)
        folders = [
            *_ancestors(folder),
            *(installed_folders() if self.is_installed(name) else ()),
        ]
        for place in folders if name and name not in sys.stdlib_module_names else ():
            location = os.path.join(place, name)
            is_package = os.path.isfile(os.path.join(location, "__init__.py"))
            if is_package or os.path.isfile(f"{location}.py"):
                return self._module(name, location) if name not in DATA_PACKAGES else MISSING
        for place in _ancestors(folder) if name and not self._is_library(name) else ():
            if os.path.isdir(location := os.path.join(place, name)) and name not in DATA_PACKAGES:
                return self._module(name, location)
        return self._module(name) if self._is_library(name) else MISSING

    def _at(self, folder: str) -> ImportedModule:
        """The package that a folder is."""
        above, name = os.path.split(folder)
        while name and os.path.isfile(os.path.join(above, "__init__.py")) and len(name) < 500:
            above, outer = os.path.split(above)
            name = f"{outer}.{name}"
        return self._module(name, folder)

    def _module(self, name: str, location: str = "") -> ImportedModule:
        if (key := location or name) not in self._modules:
            self._modules[key] = ImportedModule(self, name, location)
        return self._modules[key]


_DATA_PARTS = (
    r"torch\.(optim|utils\.(data|tensorboard)|cuda|backends|distributed|amp|onnx|distributions)\b"
    r"|torch\.(cpu|mps|version|profiler|random|multiprocessing)\b|torchaudio\.(datasets|load)"
    r"|torchvision\.(datasets|transforms|io|utils)\b|timm\.(data|loss|optim|scheduler)\b"
)


def advise_installing(package: str) -> str:
    return f"Run 'pip install --no-deps {package}': its source is enough, and is only read."


def installed_folders() -> list[str]:
    """convcli's own, and the active environment's, since pipx keeps convcli apart from that."""
    from glob import escape, glob

    roots = [escape(root) for name in _ENVIRONMENTS if (root := os.environ.get(name))]
    layouts = ("lib/python3*/site-packages", "Lib/site-packages")
    found = (glob(os.path.join(root, layout)) for root in roots for layout in layouts)
    return [*sys.path, *(folder for folders in found for folder in folders)]


def _exists(location: str) -> bool:
    return bool(location) and (os.path.isdir(location) or os.path.isfile(f"{location}.py"))


def _ancestors(folder: str) -> Iterator[str]:
    """Where a script's imports may start: beside it, or at the top of its package or project."""
    spare = _FOLDERS_UP
    while folder and spare:
        yield folder
        spare -= not os.path.isfile(os.path.join(folder, "__init__.py"))
        folder = "" if os.path.dirname(folder) == folder else os.path.dirname(folder)
