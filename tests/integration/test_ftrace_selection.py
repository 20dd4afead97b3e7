"""Choosing ftrace's functions, on a sysfs tree. The guests run the results."""

import pytest
from sources_support import changed, plan, refusal

FUNCTIONS = """vfs_read vfs_write vfs_open __x64_sys_open __ia32_sys_open sys_ni_syscall
    __ftrace_invalid_address___64""".split() + ["ext4_sync [ext4]", "init [ext4]", "init [xfs]"]


@pytest.fixture
def tree(pcollect, machine):
    many = [f"net_function_number_{number}" for number in range(1000)]
    return changed(pcollect, machine("generic"), {
        "kernel/tracing/events/ftrace/function/id": 1,
        "kernel/tracing/available_filter_functions": "\n".join(FUNCTIONS + many)})


@pytest.mark.parametrize("flags, words", [
    (["--ftrace", "vfs_raed"], "did you mean 'vfs_read'?"),
    (["--ftrace", "sys_opne"], "did you mean 'sys_open'?"),
    (["--ftrace", "nfs_*"], "matches 'nfs_*'"),
    (["--ftrace", "vfs_read:traceoff"], "only ':mod:MODULE'"),
    (["--ftrace", "*:mod:btrfs"], "no loaded module 'btrfs'"),
    (["--ftrace", "*:mod:ext4"], "add '!init'"),
    (["--ftrace", "vfs_read", "--filter", "ip == vfs_write"], "no function passes"),
    (["--filter", "ip == vfs_read && ip == vfs_write"], "no function passes"),
    (["--filter", "parent_ip == vfs_read"], "only on 'ip'"),
    (["--filter", "ip > vfs_read"], "== or !="),
    (["--filter", "ip == 0xffffffff81000000"], "by name"),
    (["--ftrace", "net_*[02468]"], "do not fit"),
])
def test_a_wrong_choice_is_explained(pcollect, tree, flags, words):
    assert words in refusal(pcollect, tree, "-e", "ftrace:function", *flags)


def test_only_ftrace_takes_functions(pcollect, tree):
    assert "no functions" in refusal(pcollect, tree, "-e", "sched:sched_switch", "--ftrace", "v*")
    assert "ftrace:function" not in [event["name"] for event in plan(pcollect, tree, "-e", "*:*")]
