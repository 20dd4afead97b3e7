"""Makes perf.data files by hand, as other machines and other writers would."""

import struct

IP, TID, TIME, CALLCHAIN, ID, CPU, PERIOD, RAW = 1, 2, 4, 0x20, 0x40, 0x80, 0x100, 0x400
READ, BRANCHES = 0x10, 0x800
READ_ID = 4  # in a read_format
USUAL = IP | TID | TIME | ID | CPU | PERIOD
KERNEL, USER = 1, 2
EXCLUDE_KERNEL, PRECISE_IP, SAMPLE_ID_ALL = 5, 15, 18  # places among an attr's flags


def padded(text, unit=8):
    data = text.encode()
    return data + bytes(unit - len(data) % unit)


class Crafted:
    """Its events have at least the fields USUAL, and the ids 1, 2 and so on."""

    def __init__(self, order="<"):
        self.order, self.attrs, self.records, self.features = order, [], [], {}

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def bits(self, *fields):
        """A word of C bit fields, each given as its place, width and value."""
        return self.pack("Q", sum(value << (at if self.order == "<" else 64 - at - width)
                                  for at, width, value in fields))

    def event(self, kind=1, config=0, fields=USUAL, flags=(), read_format=0):
        self.attrs.append((self.pack("IIQQQQ", kind, 112, config, 1000, fields, read_format)
                           + self.bits((SAMPLE_ID_ALL, 1, 1), *flags)).ljust(112, b"\0"))

    def string(self, text):
        return self.pack("I", len(padded(text, 64))) + padded(text, 64)

    def record(self, kind, misc, body):
        self.records.append(self.pack("IHH", kind, misc, 8 + len(body)) + body)

    def sideband(self, kind, misc, body, time=0):
        self.record(kind, misc, body + self.pack("iiQQII", 0, 0, time, 1, 0, 0))

    def name(self, pid, text):
        self.sideband(3, 0, self.pack("ii", pid, pid) + padded(text))

    def map(self, pid, start, path, misc=USER, offset=0):
        self.sideband(1, misc, self.pack("iiQQQ", pid, pid, start, 0x10000, offset) + padded(path))

    def sample(self, pid, ip, time, rest=b"", event=1, misc=USER, tid=None):
        self.record(9, misc,
                    self.pack("QiiQQIIQ", ip, pid, tid or pid, time, event, 3, 0, 1000) + rest)

    def note(self, time, *texts):
        body = b"".join(text.encode() + b"\0" for text in texts)
        self.record(78, 0x7063, self.pack("QQ", 0x7463656c6c6f6370, 1) + body
                    + bytes(-len(body) % 8) + self.pack("iiQIIQ", 0, 0, time, 0, 0, 1))

    def date(self, wall_ns, clock_ns):
        self.features[29] = self.pack("IIQQ", 1, 1, wall_ns, clock_ns)

    def formats(self, system, text):
        """The container of one tracepoint's format."""
        def sized(data):
            return self.pack("Q", len(data)) + data
        return (b"\x17\x08Dtracing0.5\0" + bytes([self.order == ">", 8]) + self.pack("I", 4096)
                + b"header_page\0" + sized(b"\n") + b"header_event\0" + sized(b"\n")
                + self.pack("II", 0, 1) + system.encode() + b"\0" + self.pack("I", 1)
                + sized(text.encode()) + self.pack("II", 0, 0))

    def file(self):
        count, data = len(self.attrs), b"".join(self.records)
        ids = self.pack(f"{count}Q", *range(1, count + 1))
        attrs = b"".join(attr + self.pack("QQ", 104 + 8 * i, 8)
                         for i, attr in enumerate(self.attrs))
        start = 104 + len(ids) + len(attrs)
        at, index, contents = start + len(data) + 16 * len(self.features), b"", b""
        for _, content in sorted(self.features.items()):
            index += self.pack("QQ", at + len(contents), len(content))
            contents += content
        bits = sum(1 << feature for feature in self.features)
        return (self.pack("13Q", 0x32454c4946524550, 104, 128, 104 + len(ids), len(attrs), start,
                          len(data), 0, 0, *(bits >> 64 * i & 2**64 - 1 for i in range(4)))
                + ids + attrs + data + index + contents)

    def pipe(self):
        described = Crafted(self.order)
        for number, attr in enumerate(self.attrs, 1):
            described.record(64, 0, attr + self.pack("Q", number))
        for feature, content in sorted(self.features.items()):
            content += bytes(-len(content) % 8)
            if feature == 1:
                described.record(66, 0, self.pack("II", len(content), 0))
                described.records.append(content)
            else:
                described.record(80, 0, self.pack("Q", feature) + content)
        return self.pack("QQ", 0x32454c4946524550, 16) + b"".join(described.records + self.records)

    def write(self, pcollect, path="perf.data", layout="file"):
        (pcollect.directory / path).write_bytes(getattr(self, layout)())
