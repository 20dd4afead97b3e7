"""The folders depend on each other as docs/architecture.md says."""

import re


def core_folders_included(folder):
    texts = (path.read_text() for path in folder.rglob("*.[ch]"))
    return {name for text in texts for name in re.findall(r'#include "core/(\w+)/', text)}


def test_each_folder_of_the_core_uses_only_those_above_it(source):
    order = re.findall(r"^\| \**`(\w+)`", (source / "docs/architecture.md").read_text(), re.M)
    folders = {path.parent.name for path in source.glob("core/*/*.c")}
    assert set(order) == folders
    for place, name in enumerate(order):
        assert core_folders_included(source / "core" / name) <= set(order[:place + 1]), name


def test_nothing_outside_the_core_reaches_into_it(source):
    for name in "support", "formats", "plugins", "cli", "examples":
        assert not core_folders_included(source / name), name
