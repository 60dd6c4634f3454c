"""What a file of hooks is made of. Node makes a release's id from it, and `hookbus dev` watches it."""

import ast
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path
from types import FrameType
from typing import Any

LIBRARY = Path(__file__).resolve().parent
STANDARD = Path(sysconfig.get_path("stdlib")).resolve()


def is_users_own(path: Path) -> bool:
    return not (_is_installed(path) or path.is_relative_to(STANDARD) or path.is_relative_to(LIBRARY))


def add_to_path(entry: Path) -> None:
    """Its folder comes first, as under "python hooks.py". But a guard in secrets.py should not hide that module."""
    is_standard = entry.stem in sys.stdlib_module_names
    installed = (place for place, folder in enumerate(sys.path) if _is_installed(Path(folder)))
    sys.path.insert(next(installed, len(sys.path)) if is_standard else 0, str(entry.parent))


class Sources:
    """The user's own files, in the order in which they are imported, and the packages that they import.

    Imports are read from the text, so one inside a function counts though it has not run.
    """

    def __init__(self, entry: Path) -> None:
        self.files: dict[Path, None] = {}
        #: Where an import that was not found would be, if it were a file beside the entry.
        self.missing: set[Path] = set()
        self._folder = entry.parent
        self._installed: set[str] = set()
        self.add([entry])

    def add(self, paths: Iterable[Path]) -> None:
        for path in paths:
            if path not in self.files:
                self.files[path] = None
                self.add(self._imported_by(path) if path.suffix == ".py" else ())

    def add_loaded_modules(self, names: Iterable[str]) -> None:
        """A module whose name is computed shows only once it has been loaded."""
        files = (getattr(sys.modules.get(name), "__dict__", {}).get("__file__") for name in sorted(names))
        paths = (Path(file).resolve() for file in files if isinstance(file, str) and "site-packages" not in file)
        self.add(path for path in paths if is_users_own(path) and path.is_file())

    def packages(self) -> list[str]:
        """Each as `name@version`."""
        if not self._installed:
            return []
        with _standard_modules_first():
            from importlib import metadata

            providers = metadata.packages_distributions()
            names = {name for module in self._installed for name in providers.get(module, ())}
            return sorted(f"{name}@{metadata.version(name)}" for name in names)

    def _imported_by(self, path: Path) -> Iterator[Path]:
        try:
            tree = ast.parse(path.read_bytes())
        except (OSError, SyntaxError, ValueError):
            return
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    yield from self._files_of(alias.name.split("."), None)
            elif isinstance(node, ast.ImportFrom) and node.level <= len(path.parents):
                folders = [str(path.parents[node.level - 1])] if node.level else None
                for alias in node.names:
                    yield from self._files_of([*(node.module.split(".") if node.module else ()), alias.name], folders)

    def _files_of(self, parts: list[str], folders: list[str] | None) -> Iterator[Path]:
        """The files that importing a dotted name would run. It runs none of them."""
        if folders is None and parts[0] == "hookbus":
            return
        for part in parts:
            spec = _spec_of(part, folders)
            if spec is None:
                self.missing.add(Path(folders[0] if folders else self._folder, f"{part}.py"))
                return
            if spec.has_location and spec.origin:
                path = Path(spec.origin).resolve()
                if not is_users_own(path):
                    self._installed.update(parts[:1] if _is_installed(path) else ())
                    return
                yield path
            folders = list(spec.submodule_search_locations or ())
            if not folders:
                return


@contextmanager
def noting_reads(folder: Path) -> Iterator[list[Path]]:
    """Notes the files that the user's code reads. Nothing else can tell that a guard's rules come from a file."""
    opened: list[tuple[str, str]] = []
    is_loading = True

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if is_loading and event == "open":
            file, _, flags = arguments
            if not isinstance(file, int) and not flags & (os.O_WRONLY | os.O_RDWR):
                opened.append((os.path.abspath(os.fsdecode(file)), _reader_of(sys._getframe(1))))

    reads: list[Path] = []
    sys.addaudithook(audit)
    try:
        yield reads
    finally:
        is_loading = False
    for file, reader in opened:
        path = Path(file)
        if reader and path.is_file() and is_users_own(path.resolve()):
            is_wanted = path.resolve().is_relative_to(folder) or is_users_own(Path(reader).resolve())
            reads.extend([path] if is_wanted else ())


@contextmanager
def _standard_modules_first() -> Iterator[None]:
    """Reading versions takes modules such as `email` and `csv`, and the user may have files of those names."""
    files = {name: getattr(sys.modules.get(name), "__file__", None) for name in sys.stdlib_module_names}
    hidden = {
        name: sys.modules.pop(name) for name, file in files.items() if file and is_users_own(Path(file).resolve())
    }
    sys.path.insert(0, str(STANDARD))
    try:
        yield
    finally:
        sys.path.remove(str(STANDARD))
        sys.modules.update(hidden)


def _reader_of(frame: FrameType | None) -> str:
    """The nearest caller outside the standard library, or "" if the file is being imported."""
    standard = os.path.dirname(os.__file__)
    while frame:
        file = frame.f_code.co_filename
        if file.startswith("<frozen importlib"):
            break
        if not file.startswith((standard, "<")) or "site-packages" in file:
            return file
        frame = frame.f_back
    return ""


def _spec_of(name: str, folders: list[str] | None) -> ModuleSpec | None:
    try:
        return find_spec(name) if folders is None else PathFinder.find_spec(name, folders)
    except (ImportError, ValueError):
        return None


def _is_installed(path: Path) -> bool:
    return "site-packages" in path.parts or "dist-packages" in path.parts
