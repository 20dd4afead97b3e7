"""Reads OTLP requests as a receiver would, by the field numbers of OpenTelemetry's own messages."""

import gzip
import struct
from types import SimpleNamespace

from fleet_support import fields

PROTOBUF = {"Content-Type": "application/x-protobuf"}
KINDS = {5: "gauge", 7: "sum", 9: "histogram"}


def each(message, number):
    return [value for field, value in fields(message) if field == number]


def attributes(message, number):
    pairs = [dict(fields(pair)) for pair in each(message, number)]
    found = {pair[1].decode(): dict(fields(pair[2]))[1].decode() for pair in pairs}
    assert len(found) == len(pairs), "an attribute is there twice"
    return found


def fixed(form, data):
    return struct.unpack("<" + form, data)[0] if data else None


def read_point(kind, message):
    own = dict(fields(message))
    point = SimpleNamespace(start=fixed("Q", own.get(2)), time=fixed("Q", own[3]))
    if kind == "histogram":
        point.attributes, point.ended = attributes(message, 9), own.get(10) == 1
        point.value = fixed("Q", own[4])
        point.sum, point.min, point.max = (fixed("d", own.get(number)) for number in (5, 11, 12))
        point.counts = struct.unpack(f"<{len(own[6]) // 8}Q", own[6])
        point.bounds = struct.unpack(f"<{len(own[7]) // 8}d", own[7])
        assert sum(point.counts) == point.value and len(point.counts) == len(point.bounds) + 1
        assert list(point.bounds) == sorted(set(point.bounds))
    else:
        point.attributes, point.ended = attributes(message, 7), own.get(8) == 1
        assert (4 in own) != (6 in own)
        point.value = fixed("q", own[6]) if 6 in own else fixed("d", own[4])
    return point


def decode(body):
    """Each point, with what its resource and metric say of it."""
    for resource_metrics in each(gzip.decompress(body), 1):
        (resource,), (scope_metrics,) = each(resource_metrics, 1), each(resource_metrics, 2)
        assert dict(fields(each(scope_metrics, 1)[0]))[1] == b"pcollect"
        metrics = [dict(fields(metric)) for metric in each(scope_metrics, 2)]
        assert len({metric[1] for metric in metrics}) == len(metrics)
        for metric in metrics:
            (number,) = set(metric) & set(KINDS)
            data = dict(fields(metric[number]))
            assert data.get(2) == (None if KINDS[number] == "gauge" else 2), "not cumulative"
            for message in each(metric[number], 1):
                point = read_point(KINDS[number], message)
                point.name, point.description, point.unit = (
                    metric.get(field, b"").decode() for field in (1, 2, 3))
                point.kind, point.monotonic = KINDS[number], data.get(3) == 1
                point.resource = attributes(resource, 1)
                yield point


def points(receiver, name=None, **wanted):
    """Those that the mock receiver took."""
    return [point for request in list(receiver.requests) if request.status // 100 == 2
            for point in decode(request.body)
            if name in (None, point.name) and wanted.items() <= point.attributes.items()]


def text_field(number, text):
    assert len(text) < 128
    return bytes([number << 3 | 2, len(text)]) + text


def partial_success(rejected, message):
    """An answer for the mock receiver's script."""
    return 200, PROTOBUF, text_field(1, bytes([1 << 3, rejected]) + text_field(2, message))
