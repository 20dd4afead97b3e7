"""From a seed to a config, a workload, and the shell script that runs them."""

import os
import random
import signal

CGROUPS = "/sys/fs/cgroup"
HOTPLUGGED_CPU = 3
NAMESPACES = ["unshare -pf --mount-proc", "unshare -fT --monotonic 5000", "unshare -C"]
FILTERS = {"": range(3), " && whence != 1": (0, 2), " && (whence == 0 || offset > 3)": (0,)}


class Scenario:
    """With `guest`, it may change the machine: its CPUs, its cgroups and its kernel's code."""

    def __init__(self, seed, cpus, guest=False):
        self.random = random.Random(f"{seed} {guest}")
        self.cpus, self.guest = list(cpus), guest
        # Its calls are told from all others on the machine by their descriptor, which is not open.
        self.fd = 1_000_000 + os.getpid() % 1000 * 100_000 + seed % 100_000
        self.root = f"random{seed}"
        self.disturbances, self.configs, self.cgroup_count = set(), [], 0
        self.target = self.pick("command", "command", "system", "pid", "tid",
                                *["cgroup"] * 2 * guest)
        self.namespace = self.pick(*NAMESPACES) if self.maybe(0.15) else ""
        self.sampling = self.maybe(0.25)
        self.pauses = self.maybe(0.4)
        self.pause_count = 0
        self.holds = self.maybe(0.25)  # a flight recorder, whose last dump has the whole run
        self.choose_events()
        self.choose_keys()
        self.configs.append(self.config())
        self.steps = self.top_steps()

    def pick(self, *choices):
        return self.random.choice(choices)

    def maybe(self, chance):
        return self.random.random() < chance

    def choose_events(self):
        """Each event, with the values of `whence` that it hears and what each call adds to it."""
        condition = self.pick(*FILTERS)
        # The value of a span or a histogram is the number of calls, as that of a plain count is.
        self.measure = None if self.sampling else self.pick(None, None, "sum", "histogram", "span")
        spec = "latency:syscalls:lseek" if self.measure == "span" else "syscalls:sys_enter_lseek"
        self.sections = {"calls": f"spec={spec}\nfilter=fd == {self.fd}{condition}"}
        self.hears, self.weight, self.by = {"calls": FILTERS[condition]}, {}, set()
        if not self.sampling and self.maybe(0.3):
            self.sections["calls"] += "\nby=whence"
            self.by.add("calls")
        if self.measure in ("sum", "histogram"):
            self.sections["calls"] += f"\n{self.measure}=offset"
        if self.measure == "sum":
            self.weight["calls"] = 3
        probes = ["uprobe:$PWD/actor:one_call", "uretprobe:$PWD/actor:one_call"]
        if self.guest:
            probes += ["kprobe:__x64_sys_getpriority", "kretprobe:__x64_sys_getpriority"]
        if self.maybe(0.3):
            self.sections["probed"] = "spec=" + self.pick(*probes).replace("$PWD", "${PWD}")
            self.hears["probed"] = range(3)

    def choose_keys(self):
        self.per, self.interval, self.watched_cpus = [], None, None
        if self.maybe(0.15):
            self.watched_cpus = sorted(self.random.sample(self.cpus, len(self.cpus) // 2 or 1))
        if self.sampling:
            return
        keys = ["cpu", "thread", "process", "comm"] + ["cgroup"] * (self.target == "cgroup")
        self.per = self.random.sample(keys, self.pick(0, 0, 1, 1, 2))
        self.interval = self.pick(None, 5, 20) if not self.guest else self.pick(None, 50, 200)
        self.aggregate = self.pick("auto", "user")

    def config(self, more=""):
        target = {"pid": "pid:${WATCHED}", "tid": "tid:${WATCHED}",
                  "cgroup": f"cgroup:{self.root}/*"}.get(self.target, self.target)
        lines = ["[group g]", f"target={target}", f"events={','.join(self.sections)}{more}"]
        lines += [f"per={','.join(self.per)}"] * bool(self.per)
        lines += [f"interval={self.interval}ms"] * bool(self.interval)
        lines += [f"aggregate={self.aggregate}"] if self.by or self.measure else []
        if self.watched_cpus:
            lines.append(f"cpus={','.join(map(str, self.watched_cpus))}")
        if self.sampling:
            lines += ["period=1", f"ring_size={self.pick('8K', '1M', '1M')}"]
        lines += [f"[event {name}]\n{keys}" for name, keys in self.sections.items()]
        lines += ["[output o]", "path=out.data" if self.sampling else "path=out.jsonl"]
        lines += ["keep_last=1h"] * self.holds
        lines += ["[collect]", "control=fifo:control,answers"] * self.pauses
        return "\n".join(lines) + "\n"

    def calls(self):
        count = self.pick(1, 7, 100, 300)
        return f"cpu {self.pick(*self.cpus)} calls {self.fd} {self.random.randrange(3)} {count}"

    def block(self, depth, may_exec):
        """Steps that leave the machine and the collector alone."""
        steps = []
        for _ in range(self.random.randint(1, 3)):
            kind = self.pick("calls", "calls", "name", "sleep", *["fork", "thread"] * (depth < 2))
            if kind in ("fork", "thread"):
                steps.append(f"{kind} {self.block(depth + 1, kind == 'fork')} end")
            elif kind == "sleep":
                steps.append(f"sleep {self.pick(1, 8, 25)}")
            elif kind == "name":
                steps.append(f"name {self.pick('red', 'green', 'blue')}")
        if may_exec and self.maybe(0.3):
            privileged = self.maybe(0.15)
            self.disturbances |= {"setuid"} if privileged else set()
            steps.append("exec ./privileged" if privileged else "exec ./actor")
        return " ".join([self.calls(), *steps, self.calls()])

    def in_new_cgroup(self):
        self.cgroup_count += 1
        path = f"{CGROUPS}/{self.root}/c{self.cgroup_count}"
        inner = f"{path}/inner" if self.maybe(0.3) else path
        made = list(dict.fromkeys([path, inner]))
        self.disturbances.add("cgroup")
        return " ".join([*(f"mkdir {each}" for each in made),
                         f"fork write {inner}/cgroup.procs 0 {self.block(1, True)} end join",
                         *(f"rmdir {each}" for each in reversed(made))])

    def disturbance(self):
        kind = self.pick("stop", "reload", *["hotplug", "cgroup", "cgroup"] * self.guest)
        if kind == "cgroup":
            return self.in_new_cgroup()
        self.disturbances.add(kind)
        if kind == "stop":
            inside = self.disturbance() if self.maybe(0.4) else self.block(1, False)
            return f"signal {signal.SIGSTOP:d} {inside} join signal {signal.SIGCONT:d}"
        if kind == "hotplug":
            online = f"/sys/devices/system/cpu/cpu{HOTPLUGGED_CPU}/online"
            return f"join cpu 0 write {online} 0 write {online} 1 {self.calls()}"
        more = "" if self.maybe(0.3) else ",page-faults" * len(self.configs)
        self.configs.append(self.config(more) if more else self.configs[-1])
        return f"rename {len(self.configs) - 1}.ini 0.ini signal {signal.SIGHUP:d} sleep 15"

    def pause(self):
        """It is no disturbance. A task that is born in it makes calls in it and after it."""
        self.pause_count += 1
        born, resumed = f"born{self.pause_count}", f"resumed{self.pause_count}"
        inside = self.disturbance() if self.maybe(0.3) else self.block(0, False)
        return (f"join control disable {inside} join {self.pick('fork', 'thread')} {self.calls()} "
                f"write {born} 1 await {resumed} {self.calls()} end await {born} control enable "
                f"write {resumed} 1 {self.calls()}")

    def top_steps(self):
        steps = [self.in_new_cgroup()] if self.target == "cgroup" else []
        for _ in range(self.random.randint(1, 4)):
            steps.append(self.disturbance() if self.maybe(0.3) else self.block(0, False))
            if self.pauses and self.maybe(0.6):
                steps.append(self.pause())
            if self.holds and self.maybe(0.4):
                steps.append(f"signal {signal.SIGUSR2:d}")
        return " ".join(steps)

    def files(self):
        return {"inner.sh": self.inner_script(),
                **{f"{number}.ini": text for number, text in enumerate(self.configs)}}

    def inner_script(self):
        """The collector always has a command, so that it is counting when the workload starts."""
        lines, steps = ["exec 9>>truth"], self.steps
        if self.target in ("pid", "tid"):
            lines += [f"./actor write ready 1 await go {steps} join write done 1 await over &",
                      "export WATCHED=$!; echo $! >watched; ./actor await ready"]
            steps = "write go 1 await done"
        return "\n".join([
            *lines,
            "sh -c 'echo $$ >collector; exec \"$@\"' sh "
            f"pcollect -c 0.ini -- ./actor {steps} 2>log",
            "echo $? >status; touch go over; wait",
            "rm control answers",
            "for file in out.data*; do",
            "    [ ! -e $file ] || pcollect report --summary --json $file >summary-$file",
            "done", ""])

    def script(self, actor):
        """For `sh -e`, in a directory that has the files."""
        lines = [f"cp {actor} actor; cp actor privileged; chown 65534 privileged",
                 "chmod 4755 privileged; mkfifo control answers", f"{self.namespace} sh inner.sh"]
        if self.guest:
            root = f"{CGROUPS}/{self.root}"
            lines = [f"echo +pids >{CGROUPS}/cgroup.subtree_control; mkdir {root}", *lines,
                     f"rmdir {root}"]
        return "\n".join(lines)
