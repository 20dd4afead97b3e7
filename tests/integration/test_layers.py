"""The folders depend on each other as docs/architecture.md says."""

import re

CONSUMERS = {"core/count", "core/sample"}


def texts(folder):
    return {path: path.read_text() for path in folder.rglob("*.[ch]")}


def included(folder):
    pattern = r'#include "((?:core|lib|plugins|cli)/[\w-]+)'
    return {name for text in texts(folder).values() for name in re.findall(pattern, text)}


def documented(source):
    """Each folder in the table's order, with the libraries that its row names."""
    rows = re.findall(r"^\| `((?:core|lib)/\w+)` \|.*\|(.*)\|$",
                      (source / "docs/architecture.md").read_text(), re.M)
    return {name: {"lib/" + used for used in re.findall(r"`(\w+)`", uses)} for name, uses in rows}


def test_the_table_has_every_folder(source):
    found = {"/".join(path.relative_to(source).parts[:2])
             for top in ("core", "lib") for path in (source / top).rglob("*.c")}
    assert set(documented(source)) == found


def test_each_folder_uses_only_those_above_it(source):
    order = list(documented(source))
    for place, name in enumerate(order):
        # The router has the list of the outputs that are linked in.
        linked = {"plugins/outputs"} if name == "core/routes" else set()
        assert included(source / name) <= set(order[:place + 1]) | linked, name


def test_a_library_uses_only_what_its_row_names(source):
    libraries = {name: uses for name, uses in documented(source).items() if name.startswith("lib/")}
    assert len(libraries) >= 5
    for name, uses in libraries.items():
        assert included(source / name) <= uses | {name}, name


def test_no_consumer_knows_another(source):
    for name in CONSUMERS:
        assert included(source / name) & CONSUMERS == {name}


def test_the_stages_before_the_seam_do_not_ask_whether_a_group_samples(source):
    for name in "plan", "open", "collection", "target":
        for path, text in texts(source / "core" / name).items():
            assert not re.search(r"(->|\w\.)(sampling|stack|ring_size)\b", text), path


def test_only_planning_can_write_to_a_plan(source):
    writable = r"(?<!const )struct pc_(plan|event|quantity|kernel_group) \*"
    for path, text in texts(source / "core").items():
        assert path.parent.name == "plan" or not re.search(writable, text), path


def test_nothing_outside_the_core_reaches_into_it(source):
    for name in "plugins", "cli", "examples":
        assert not {used for used in included(source / name) if used.startswith("core/")}, name
