"""Values whose JSON encoding must not change between releases or Python versions."""

import enum
import math
import re
from collections import OrderedDict, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import PurePosixPath
from types import MappingProxyType
from typing import Any, NamedTuple
from uuid import UUID

import numpy
from pydantic import BaseModel

from sluiceway_sdk.guards import Gateway, SQLiteStore
from sluiceway_sdk.spans import build_value_attributes

OPENING = time(9, 0, 0, 25_000)


class Text(str):
    pass


class Integer(int):
    pass


class Float(float):
    pass


class Items(list):
    pass


class Currency(enum.Enum):
    EURO = "€"
    UNKNOWN = None


class Priority(enum.IntEnum):
    HIGH = 10


class Shift(enum.Enum):
    EARLY = OPENING


class Point(NamedTuple):
    x: Any
    y: Any


@dataclass
class Account:
    owner: Any
    _token: Any


@dataclass(slots=True)
class Money:
    unit: str
    cents: int


class Invoice(BaseModel):
    total: Decimal
    due: datetime
    lines: list[float]


NOON = datetime(2026, 1, 2, 12, 0, 0, 450, UTC)
CYCLE = []
CYCLE.append(CYCLE)

SAMPLES = {
    "constants": [None, True, False],
    "integers": [0, -1, 2**53 + 1, -(2**63), 2**64 - 1],
    "integer above 64 bits": {"id": "A-17", "number": 2**64},
    "integer below 64 bits": -(2**63) - 1,
    "floats": [0.0, -0.0, 1.0, 0.1 + 0.2, 5e-324, 2.2250738585072014e-308, 1.7976931348623157e308],
    "small floats": [float(f"{digits}e-{n}") for n in range(1, 12) for digits in (1, -1.25)],
    "large floats": [float(f"{digits}e{n}") for n in range(14, 24) for digits in (1, -1.25)],
    "non-finite floats": [math.nan, math.inf, -math.inf],
    "control characters": "".join(map(chr, range(33))) + '"\\/\x7f\x85',
    "non-ASCII text": ["é", "e\u0301", "订单", "\u2028\u2029\ufeff\uffff", "😀"],
    "lone surrogate": ["\ud800"],
    "text keys": dict.fromkeys(["b", "a", "B", "", "é", "😀", "\uffff", "a\n", "a "], 1),
    "number keys": dict.fromkeys([10, 9, -1, 1.5, 1e16, 1e-7, math.inf, True, None, "2"], 1),
    "object keys": dict.fromkeys([NOON, date.min, time(1), UUID(int=1), Currency.EURO], 1),
    "colliding keys": {1: "integer", "1": "text"},
    "tuple key": {(1, 2): 3},
    "datetimes": [
        NOON,
        NOON.replace(microsecond=0, tzinfo=None),
        NOON.replace(tzinfo=timezone(timedelta(hours=-3, minutes=-30))),
        NOON.replace(tzinfo=timezone(timedelta(minutes=19, seconds=32))),
        datetime.min.replace(tzinfo=UTC),
    ],
    "dates and times": [date(999, 1, 2), time(3, 4), time(3, 4, 5, 6)],
    "time fractions": [time(3, 4, 5, n) for n in (9_999, 10_000, 99_999, 100_000)],
    "nested time fractions": [{OPENING: Shift.EARLY}, {Shift.EARLY: {OPENING}}, Point(OPENING, 1)],
    "cycle": CYCLE,
    "time with time zone": time(3, tzinfo=UTC),
    "timedelta": timedelta(days=1),
    "UUID": UUID(int=2**127 + 17),
    "enums": [*Currency, Priority.HIGH],
    "subclasses": [Text("a"), Integer(1), Items([1]), OrderedDict(b=1, a=2), defaultdict(int, a=1)],
    "float subclass": Float(1.5),
    "tuples": [(), (1, ("a",)), Point(1, 2)],
    "sets": [set(), {10, 9, -1}, frozenset({2.5, 1})],
    "bytes": b"\x00\xffsecret",
    "decimal and path": [Decimal("9.10"), Decimal("1E+3"), PurePosixPath("/a/b")],
    "dataclasses": [Account("user-17", "made-up-secret"), Money("EUR", 900)],
    "pydantic model": Invoice(total=Decimal("9.10"), due=NOON, lines=[1e-7, 1e16]),
    "mapping": MappingProxyType({"b": 1, "a": 2}),
    "object": object(),
    "NumPy scalars": [numpy.float64(0.1), numpy.float32(0.1), numpy.int8(-1), numpy.True_],
    "NumPy arrays": [numpy.eye(2, dtype="float32") / 3, numpy.array([math.nan, 1e16])],
    "NumPy datetime": numpy.datetime64("2026-01-02T12:00:00.25"),
    "NumPy non-contiguous array": numpy.arange(6)[::2],
}


def pad_time_fractions(text):
    """Correct the one error in 0.1.0's span values: a `time` of .025 seconds written as .25000."""
    return re.sub(r'("\d\d:\d\d:\d\d\.)(\d{5}")', r"\g<1>0\2", text)


def compute_vector(name, database_path):
    """Return the span value, idempotency key and argument digest of `SAMPLES[name]`.

    The key and digest are None if the gateway rejects the sample.
    """

    def pay(value):
        raise TimeoutError

    gateway = Gateway(SQLiteStore(database_path))
    with suppress(TimeoutError, TypeError):
        gateway.run(pay, {"value": SAMPLES[name]}, task_id=f'订单\n"{name}', step_id="pay")
    records = gateway.in_doubt()
    return {
        "span_value": build_value_attributes("output", SAMPLES[name])["output.value"],
        "key": records[0].key if records else None,
        "digest": records[0].digest if records else None,
    }
