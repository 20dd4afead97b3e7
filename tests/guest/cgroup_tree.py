"""A folder of cgroups for one test. The methods return shell commands."""

V2 = "/sys/fs/cgroup"


class CgroupTree:
    def __init__(self, guest, *paths, mount=V2):
        self.guest = guest
        self.name = guest.directory.name
        self.folder = f"{mount}/{self.name}"
        # Until some controller has been enabled, the kernel gives new cgroups no perf_event state.
        guest.run(f"echo +pids >{V2}/cgroup.subtree_control; {self.make('', *paths)}")

    def make(self, *paths):
        return "mkdir -p " + " ".join(f"{self.folder}/{path}" for path in paths)

    def remove(self, *paths):
        return "rmdir " + " ".join(f"{self.folder}/{path}" for path in paths)

    def inside(self, path, command):
        return f"sh -c 'echo $$ >{self.folder}/{path}/cgroup.procs; exec {command}'"

    def label(self, path):
        return f"/{self.name}/{path}"
