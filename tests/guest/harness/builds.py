"""Further builds of the project, which tests keep inside the main build tree."""

from __future__ import annotations

import re
import shutil
from pathlib import Path
from typing import Sequence

from .cache import call, locked

SOURCE = Path(__file__).resolve().parents[3]
# For builds whose speed nothing measures: they compile several times sooner.
UNOPTIMIZED = "-DCMAKE_BUILD_TYPE=None"


def setting(build: Path, name: str) -> str:
    """A variable of a build tree's CMake cache."""
    found = re.search(rf"^{name}:\w+=(.*)", (build / "CMakeCache.txt").read_text(), re.MULTILINE)
    return found[1] if found else ""


def built(tree: Path, options: Sequence[str], cmake: Path | str = "cmake") -> Path:
    """Brings a build tree up to date. A warning is an error."""
    with locked(tree):
        stamp, recipe = tree / "options", repr([cmake, *options])
        if not stamp.exists() or stamp.read_text() != recipe:
            shutil.rmtree(tree, ignore_errors=True)
            call(cmake, "-S", SOURCE, "-B", tree, "-G", "Ninja", "-DPCOLLECT_WERROR=ON", *options)
            stamp.write_text(recipe)
        call(cmake, "--build", tree, "--", "-k0")
    return tree
