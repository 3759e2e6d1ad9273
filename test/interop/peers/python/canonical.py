"""Renders Arrow rows as strings that are equal exactly when the values are, whichever engine read them.

    id=1, name="a", score=-0.0, at=2024-01-02T03:04:05.000006Z, tags=["x", null], point={x=1, y=NaN}

Widths are left out (int32 and int64, large_string and string), since engines choose them freely.
Values never pass through Python's datetime, which has neither nanoseconds nor years past 9999.
"""

import json
import math
import struct
import uuid
from datetime import date

import pyarrow as pa
from pyarrow import types

NANOS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
DAYS_IN_400_YEARS = 146097
EPOCH = date(1970, 1, 1).toordinal()
USUAL_NAN = "7ff8000000000000"


def canonical(table):
    """The sorted multiset of a pyarrow.Table's rows."""
    names = table.column_names
    return sorted(
        fields(names, row) for batch in table.to_batches() for row in zip(*map(render, batch.columns))
    )


def fields(names, values):
    return ", ".join(f"{name}={value}" for name, value in zip(names, values))


def render(array):
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name == "arrow.uuid":  # Spark reads these as strings.
            return each(array.storage, lambda raw: f'"{uuid.UUID(bytes=raw)}"')
        return render(array.storage)
    if types.is_dictionary(kind):
        values = render(array.dictionary)
        return each(array.indices, values.__getitem__)
    if types.is_struct(kind):
        names = [field.name for field in kind]
        rows = zip(array.is_valid().to_pylist(), *map(render, array.flatten()))
        return ["{" + fields(names, row) + "}" if valid else "null" for valid, *row in rows]
    if types.is_map(kind):
        return [entries(item.values) if item.is_valid else "null" for item in array]
    if types.is_nested(kind):
        return ["[" + ", ".join(render(item.values)) + "]" if item.is_valid else "null" for item in array]
    if types.is_timestamp(kind):
        zone = "Z" if kind.tz else ""
        return each(array.view(pa.int64()), lambda n: timestamp(n * NANOS[kind.unit]) + zone)
    if types.is_time64(kind):
        return each(array.view(pa.int64()), lambda n: time_of_day(n * NANOS[kind.unit]))
    if types.is_date32(kind):
        return each(array.view(pa.int32()), day)
    if types.is_floating(kind):
        return each(array, floating)
    if types.is_decimal(kind):
        return each(array, lambda number: f"{number:f}")
    return each(array, simple)


def each(array, show):
    return ["null" if value is None else show(value) for value in array.to_pylist()]


def entries(pairs):
    keys, values = map(render, pairs.flatten())
    return "{" + ", ".join(f"{key}: {value}" for key, value in zip(keys, values)) + "}"


def simple(value):
    return f"0x{value.hex()}" if isinstance(value, bytes) else json.dumps(value, ensure_ascii=False)


def floating(number):
    if not math.isnan(number):
        return repr(number)
    bits = struct.pack(">d", number).hex()
    return "NaN" if bits == USUAL_NAN else f"NaN(0x{bits})"


def day(days):
    cycles, rest = divmod(days, DAYS_IN_400_YEARS)
    within = date.fromordinal(EPOCH + rest)
    return f"{within.year + 400 * cycles:04}-{within:%m-%d}"


def time_of_day(nanos):
    seconds, fraction = divmod(nanos, 10**9)
    digits = f"{fraction:09}".removesuffix("000")
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{digits}"


def timestamp(nanos):
    days, rest = divmod(nanos, 86400 * 10**9)
    return f"{day(days)}T{time_of_day(rest)}"
