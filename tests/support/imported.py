"""Imports a project's texts, such as those of a migration."""

import contextlib
import importlib
import sys


@contextlib.contextmanager
def imported(files, folder, name):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    own = {path.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for path in files}
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        yield importlib.import_module(name)
    finally:
        sys.path.remove(str(folder))
        for module in own:
            sys.modules.pop(module, None)
