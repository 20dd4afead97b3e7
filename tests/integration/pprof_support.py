"""Reading pprof files as strictly as Parca and Pyroscope do, and pulling them."""

import collections
import gzip
import http.client
import re

from fleet_support import fields, get

Sample = collections.namedtuple("Sample", "stack values labels")


def packed(data):
    number = shift = 0
    for byte in data:
        number, shift = number | (byte & 0x7f) << shift, shift + 7
        if byte < 0x80:
            yield number
            number = shift = 0


def by_field(message):
    found = collections.defaultdict(list)
    for number, value in fields(message):
        found[number].append(value)
    return found


class Profile:
    """A sample's stack has the innermost function first."""

    def __init__(self, data):
        top = by_field(gzip.decompress(data))
        text = [string.decode() for string in top[6]]
        assert text[0] == ""

        def pair(message):
            return tuple(text[index] for _, index in fields(message))

        mappings, locations, functions = ([dict(fields(p)) for p in top[n]] for n in (3, 4, 5))
        for table in mappings, locations, functions:
            assert [entry[1] for entry in table] == list(range(1, len(table) + 1))
        names = [text[functions[dict(fields(place[4]))[1] - 1][2]] for place in locations]
        self.types = [pair(message) for message in top[1]]
        self.period = (*pair(top[11][0]), top[12][0]) if top[11] else None
        self.comments = "\n".join(text[index] for index in top[13])
        (self.start,), (self.duration,) = top[9], top[10]
        self.samples = []
        for sample in map(by_field, top[2]):
            labels, values = [pair(label) for label in sample[3]], list(packed(sample[2][0]))
            assert len(dict(labels)) == len(labels) and len(values) == len(self.types)
            self.samples.append(Sample(tuple(names[n - 1] for n in packed(sample[1][0])),
                                       dict(zip(dict(self.types), values)), dict(labels)))

    def suits_servers(self):
        return self.period and all(re.fullmatch(r"\w+", name) for name, _ in self.types)

    def total(self, *innermost, of="samples", **labels):
        return sum(sample.values[of] for sample in self.samples
                   if sample.stack[:len(innermost)] == innermost
                   and labels.items() <= sample.labels.items())


class Pull:
    """A request that the agent has seen, and may answer later."""

    def __init__(self, agent, seconds=3600):
        self.connection = http.client.HTTPConnection("127.0.0.1", agent.port, timeout=60)
        self.connection.request("GET", f"/debug/pprof/profile?seconds={seconds}")
        assert get(agent.port, "/healthz")[0] == 200

    def profile(self):
        response = self.connection.getresponse()
        body = response.read()
        self.connection.close()
        assert response.status == 200, body
        return Profile(body)
