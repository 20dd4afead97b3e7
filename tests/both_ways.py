"""Random breakdowns of a random workload, added up in the kernel and in user space at once.

Each must give what the workload's script says. The tests of this machine and of the guests share
this. `machine` has `directory`, `write` and `rows`, and `shell` runs a script in that directory.
"""

import fnmatch
import operator
import os
import platform
import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from typing import Callable

WAYS = "kernel", "user"
LSEEK = {"x86_64": 8, "aarch64": 62}.get(platform.machine())
SIGURG = 23
OPEN, CLOSE = 100, 101  # as lseek's `whence`, the two ends of a span
RELATIONS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le,
             ">": operator.gt, ">=": operator.ge, "&": operator.and_}


def signed(number, bits=64):
    return (number + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def upper_bound(value, largest):
    """Of the histogram's bucket."""
    shift = max(0, (abs(value) - 1).bit_length() - 5)
    if value >= 0:
        return min(-(-value >> shift) << shift, largest)
    return -((-value - 1 >> shift << shift) + 1)


# ---- The workload ----

@dataclass
class Hit:
    kind: str
    task: str
    cgroup: str
    values: dict


class Workload:
    """A tree of threads and processes that rename themselves, change CPUs and exec."""

    def __init__(self, chance, mark, cpus, cgroups, go):
        self.chance, self.mark, self.cpus, self.cgroups = chance, mark, cpus, cgroups
        self.blocks, self.hits, self.names = [], [], []
        self.block("main", 0, True, None, go)

    def wide_number(self):
        chance = self.chance
        edge = 1 << chance.choice([0, 4, 5, 6, 12, 20, 31, 32, 36, 63])
        near = chance.choice([1, -1]) * edge + chance.randint(-1, 1)
        return chance.choice([chance.randrange(40), near, chance.getrandbits(64)]) % 2**64

    def new_name(self):
        length = self.chance.randint(0, 15 - len(self.mark))
        self.names.append(self.mark + "".join(self.chance.choices("aab1-]", k=length)))
        return self.names[-1]

    def call(self):
        chance = self.chance
        if chance.random() < 0.35:
            errno = signed(self.wide_number(), 32)
            code = -chance.choice([1, 2, 3, 4, 5, 7])
            return f"signal {errno} {code}", "signal", {"errno": errno, "code": code}
        fd = chance.choice([900, 901, 902, 2**32 - 1, 2**32 + 900])
        offset, whence = self.wide_number(), chance.choice([0, 1, OPEN, OPEN, CLOSE, CLOSE])
        values = {"fd": fd, "offset": offset, "whence": whence}
        return f"seek {fd} {offset} {whence}", "seek", values

    def block(self, task, depth, is_process, cgroup, go=None):
        """Adds the lines of one task up to its end or its exec, and returns their index."""
        chance, lines, index = self.chance, [], len(self.blocks)
        self.blocks.append(lines)
        comm, cpu = self.new_name(), chance.choice(self.cpus)
        lines += [f"name {comm}", f"cpu {cpu}", f"tell {task}"] + [f"meet {go}"] * bool(go)
        if is_process and self.cgroups:
            cgroup = chance.choice(self.cgroups)
            lines.append(f"cgroup {cgroup}")
        execs = not go and depth < 3 and chance.random() < 0.3
        starts = [] if execs or depth > 1 else chance.sample(["thread", "fork"] * 2, 3 - depth)
        steps = ["call"] * 40 + starts + ["name", "nap"] + ["cpu"] * len(self.cpus)
        chance.shuffle(steps)
        for step in steps:
            if step == "call":
                line, kind, values = self.call()
                lines.append(line)
                self.hits.append(Hit(kind, task, cgroup,
                                     {**values, "comm": comm, "cpu": cpu}))
            elif step == "name":
                lines.append(f"name {(comm := self.new_name())}")
            elif step == "cpu":
                cpu = self.cpus[self.cpus.index(cpu) - 1]
                lines.append(f"cpu {cpu}")
            elif step == "nap":
                lines.append("nap 8000")
            else:
                child = self.block(f"{task}.{len(self.blocks)}", depth + 1, step == "fork", cgroup)
                lines.append((step, child))
        if execs and is_process:
            lines += self.exec_lines(task, depth, cgroup)
        lines.append("end")
        return index

    def exec_lines(self, task, depth, cgroup):
        """Half of them are made by a second thread, which so takes the place of the first."""
        if self.chance.random() < 0.5:
            return [("exec", self.block(task, depth + 1, True, cgroup))]
        successor = self.block(f"{task}.{len(self.blocks)}", depth + 1, True, cgroup)
        self.blocks.append([("exec", successor)])
        return [("thread", len(self.blocks) - 1)]

    def script(self):
        starts = [sum(map(len, self.blocks[:index])) for index in range(len(self.blocks))]
        return "".join(f"{line[0]} {starts[line[1]]}\n" if isinstance(line, tuple) else f"{line}\n"
                       for lines in self.blocks for line in lines)


# ---- Breakdowns ----

@dataclass
class Tracepoint:
    spec: str
    kind: str
    guard: str    # a filter that keeps out what the script does not do
    numbers: dict  # that a filter can compare: their bits, and whether they are signed
    keys: dict     # what `by` and `sum` take, from a hit's values
    summable: list


TRACEPOINTS = [
    Tracepoint("syscalls:sys_enter_lseek", "seek", "fd >= 900",
               {"fd": (64, False), "offset": (64, False), "whence": (64, False)},
               {"fd": lambda v: v["fd"] % 2**32, "offset": lambda v: signed(v["offset"]),
                "whence": lambda v: v["whence"], "syscall": lambda v: "lseek"}, ["fd", "offset"]),
    Tracepoint("signal:signal_generate", "signal", f"sig == {SIGURG}",
               {"errno": (32, True), "code": (32, True)},
               {"errno": lambda v: v["errno"], "code": lambda v: v["code"]}, ["errno", "code"]),
    Tracepoint("raw_syscalls:sys_enter", "seek", f"id == {LSEEK}", {},
               {"args[1]": lambda v: v["offset"], "args[2]": lambda v: v["whence"],
                "syscall": lambda v: "lseek"}, ["args[1]"]),
]
UNIVERSAL_KEYS = {"comm": lambda v: v["comm"], "cpu": lambda v: v["cpu"]}


def random_pattern(chance, name):
    pieces = []
    for character in name:
        pieces.append(chance.choices([character, "?", "*", f"[{character}b]", "[!b]", "[0-a]", ""],
                                     [12, 2, 2, 1, 1, 1, 1])[0])
    pattern = "".join(pieces)
    cut = chance.randrange(len(name))
    return chance.choice([pattern or "*", f"{name[:cut]}*", f"*{name[cut:]}",
                          f"*{name[cut:][:2]}*"])


def random_comparison(chance, workload, tracepoint):
    """Its text, and a function of a hit's values."""
    name = chance.choice([*tracepoint.numbers, *tracepoint.numbers, "comm", "cpu"])
    if name == "comm":
        value, relation = chance.choice(workload.names), chance.choice(["==", "!=", "~", "~", "~"])
        if relation != "~":
            return f'comm {relation} "{value}"', lambda v: RELATIONS[relation](v["comm"], value)
        pattern, negated = random_pattern(chance, value), chance.random() < 0.2
        return (f'comm ~ "{"!" * negated}{pattern}"',
                lambda v: fnmatch.fnmatchcase(v["comm"], pattern) != negated)
    relation = chance.choice([each for each in RELATIONS if (name, each) != ("cpu", "&")])
    value = chance.choice([hit.values[name] for hit in workload.hits
                           if hit.kind == tracepoint.kind])
    if value == 0 and relation == "<":
        value = 1
    return f"{name} {relation} {value}", lambda v: bool(RELATIONS[relation](v[name], value))


def random_filter(chance, workload, tracepoint, depth=0):
    shape = chance.choice(["leaf"] * (1 + 2 * depth) + ["&&", "||", "||", "!"])
    if shape == "leaf":
        return random_comparison(chance, workload, tracepoint)
    left_text, left = random_filter(chance, workload, tracepoint, depth + 1)
    if shape == "!":
        return f"!({left_text})", lambda v: not left(v)
    right_text, right = random_filter(chance, workload, tracepoint, depth + 1)
    join = all if shape == "&&" else any
    return f"({left_text} {shape} {right_text})", lambda v: join([left(v), right(v)])


@dataclass
class Breakdown:
    name: str
    section: str
    measure: str  # hits, sum, histogram or span
    expect: Callable  # from the target's hits to (hit, keys, value) for each that counts
    largest: int = 0  # value that its field can have


def random_event(chance, workload, name, guard):
    tracepoint = chance.choice(TRACEPOINTS)
    keys = {**tracepoint.keys, **UNIVERSAL_KEYS}
    measure = chance.choice(["hits", "sum", "histogram", "histogram"])
    by = chance.sample(sorted(keys), chance.randint(measure == "hits", 3))
    summed = chance.choice(tracepoint.summable)
    text, passes = random_filter(chance, workload, tracepoint)
    section = (f"[event {name}]\nspec = {tracepoint.spec}\n"
               f"filter = {guard}{tracepoint.guard} && {text}\n"
               + f"by = {', '.join(by)}\n" * bool(by)
               + f"{measure} = {summed}\n" * (measure != "hits"))
    return Breakdown(name, section, measure, lambda hits: [
        (hit, {key: keys[key](hit.values) for key in by}, keys[summed](hit.values))
        for hit in hits if hit.kind == tracepoint.kind and passes(hit.values)],
        2**64 - 1 if summed == "args[1]" else 2**63 - 1)


def span(name, guard, by_fields):
    """It nests, and has strays of both kinds and keys from both ends. It matches the thread, or
    else two fields, and then counts for the task as that was at the start."""
    section = "".join(f"[event {name}_{end}]\nspec = syscalls:sys_enter_lseek\n"
                      f"filter = {guard}fd >= 900 && whence == {whence}\n"
                      for end, whence in (("from", OPEN), ("to", CLOSE)))
    section += f"[span {name}]\nfrom = {name}_from\nto = {name}_to\nby = from.offset, to.fd\n"
    section += "match = common_pid, fd\n" * by_fields

    def expect(hits):
        stacks, spans = defaultdict(list), []
        for hit in hits:
            fd = hit.values.get("fd", 0) % 2**32
            stack = stacks[(hit.values["thread"], fd) if by_fields else hit.task]
            if hit.values.get("whence") == OPEN:
                stack.append(hit)
            elif hit.values.get("whence") == CLOSE and stack:
                start = stack.pop()
                owner = replace(start, values={**start.values, "cpu": hit.values["cpu"]})
                spans.append((owner if by_fields else hit,
                              {"from.offset": signed(start.values["offset"]), "to.fd": fd}, None))
        return spans

    return Breakdown(name, section, "span", expect)


# ---- Results ----

@dataclass
class Tally:
    """One series over all intervals. Of a span, only the count is known."""
    value: int = 0
    total: int = 0
    extremes: tuple = ()
    buckets: Counter = field(default_factory=Counter)

    def widen(self, *values):
        self.extremes = min(self.extremes + values), max(self.extremes + values)


def expected_tallies(breakdown, hits, cpus, scope_of):
    tallies = defaultdict(Tally)
    for hit, keys, value in breakdown.expect(hits):
        if hit.values["cpu"] not in cpus:
            continue
        tally = tallies[scope_of(hit), tuple(keys.items())]
        tally.value += value if breakdown.measure == "sum" else 1
        if breakdown.measure == "histogram":
            tally.total += value
            tally.widen(value)
            tally.buckets[upper_bound(value, breakdown.largest)] += 1
    return {series: tally for series, tally in tallies.items() if tally != Tally()}


def reported_tallies(breakdown, rows, per):
    tallies = defaultdict(Tally)
    for row in rows:
        assert row["status"] == "ok", row
        histogram = row.get("histogram")
        if not row["value"]:
            continue
        tally = tallies[tuple(row[key] for key in per), tuple(row.get("by", {}).items())]
        tally.value += row["value"]
        if breakdown.measure == "histogram":
            tally.total += histogram["sum"]
            tally.widen(histogram["min"], histogram["max"])
            tally.buckets.update(dict(histogram["buckets"]))
    return {series: tally for series, tally in tallies.items() if tally != Tally()}


# ---- A run ----

def compare(machine, shell, build, target, seed, cpus, cgroups=None, launcher="", per=None,
            fifos="."):
    """`target` is command, system, pid, tid or cgroup. The last takes a CgroupTree. `fifos` is a
    folder that can hold FIFOs."""
    chance = random.Random(f"{target} {seed}")
    # Other tests' workloads may be running, and the system's hits are told apart by this name.
    mark = f"{os.getpid() % 2**16:04x}"
    go, told = f"{fifos}/go", f"{fifos}/told"
    places = ["in1", "in2", "in2/below", "out"] if cgroups else []
    workload = Workload(chance, mark, cpus, [f"{cgroups.folder}/{place}" for place in places], go)
    guard = f'comm ~ "{mark}*" && ' * (target == "system")
    breakdowns = [*(random_event(chance, workload, f"e{i}", guard) for i in range(6)),
                  span("nested", guard, False)]
    breakdowns += [span("matched", guard, True)] * (target != "cgroup")
    per = per or chance.sample(["cpu", "process", "thread", "comm"], chance.randint(0, 3))
    per += ["cgroup"] * (target == "cgroup" and seed % 2)
    wanted = cpus if chance.random() < 0.7 else cpus[-1:]

    where = {"pid": "pid:${PID}", "tid": "tid:${PID}",
             "cgroup": cgroups and f"cgroup:{cgroups.name}/in*"}.get(target, target)
    groups = "".join(f"[group {way}]\naggregate = {way}\ntarget = {where}\n"
                     f"events = {', '.join(each.name for each in breakdowns)}\n"
                     + f"per = {', '.join(per)}\n" * bool(per)
                     + f"cpus = {wanted[0]}\n" * (wanted != cpus) for way in WAYS)
    machine.write("ways.ini", "[collect]\ninterval = 10ms\n[output out]\npath = counts.jsonl\n"
                  + groups + "".join(each.section for each in breakdowns))
    machine.write("script", workload.script())
    # The decoy makes the same calls from outside the target.
    machine.write("decoy", "".join(f"{line}\n" for lines in workload.blocks for line in lines
                                   if line[:4] in ("seek", "sign")))
    program, run = build / "tests/scripted_hits", f"{launcher} pcollect -c ways.ini --"
    # The cgroups live only while the workload runs. Its output ends when its last task does.
    around = (f"{cgroups.make(*places)}; %s; {cgroups.remove(*places[::-1])}" if cgroups else "%s")
    conduct = around % f": >{go}; {program} decoy; cat <&3 >ids"
    shell(f"mkdir -p {fifos}; mkfifo {go} {told}; trap 'kill $! 2>/dev/null || true' EXIT\n" + (
        f"sh -ec 'exec 3<{told}; {conduct}' & {run} {program} script >{told}; wait $!"
        if target == "command" else
        f"{program} script >{told} & exec 3<{told}; read -r first <&3; export PID=$!\n"
        f"{run} sh -ec '{conduct}'; wait $PID; echo $first >>ids"))

    ids = {task: (int(pid), int(tid)) for task, pid, tid in
           map(str.split, (machine.directory / "ids").read_text().splitlines())}

    for hit in workload.hits:
        hit.values["process"], hit.values["thread"] = ids[hit.task]

    def match_of(hit):
        return hit.cgroup.removeprefix(cgroups.folder + "/").split("/")[0]

    def scope_of(hit):
        return tuple(cgroups.label(match_of(hit)) if key == "cgroup" else hit.values[key]
                     for key in per)

    hits = [hit for hit in workload.hits if (target != "tid" or hit.task == "main")
            and (target != "cgroup" or match_of(hit) != "out")]
    rows, series = machine.rows(), 0
    for breakdown in breakdowns:
        expected = expected_tallies(breakdown, hits, wanted, scope_of)
        series += len(expected)
        for way in WAYS:
            own = [row for row in rows if (row["group"], row["event"]) == (way, breakdown.name)]
            assert reported_tallies(breakdown, own, per) == expected, (way, per, breakdown.section)
    assert series, "this seed tests nothing"
