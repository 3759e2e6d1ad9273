"""Twenty rows of every type and its most awkward values. Both peers run this, ahead of a scenario's own code."""

import uuid
from decimal import Decimal

NAN, INF = float("nan"), float("inf")
ROWS_PER_COMMIT = 4
FIRST_MICROS, LAST_MICROS = -62135596800000000, 253402300799999999
# The third falls in an hour that Newfoundland's clocks skip.
MICROS = [1700000000123456, FIRST_MICROS, 1710037800000000, None, -1, LAST_MICROS, 0]
POINT = pa.struct([pa.field("x", pa.float64(), False), ("label", pa.string())])


def decimals(precision, scale):
    most = f"{'9' * precision}e-{scale}"
    return pa.decimal128(precision, scale), [Decimal(1), Decimal(most), None, Decimal("-" + most), Decimal(f"-1e-{scale}")]


COLUMNS = {
    "flag": (pa.bool_(), [False, True, None]),
    "small": (pa.int32(), [0, -(2**31), None, 2**31 - 1, -1, 7]),
    "big": (pa.int64(), [2**53 + 1, 2**63 - 1, -(2**63), None, 2**53, 0, -1]),
    "single": (pa.float32(), [1.5, NAN, -0.0, 0.0, None, 3.4028234663852886e38, 1e-45, -INF, 0.1]),
    "wide": (pa.float64(), [2.5, -0.0, NAN, None, 0.0, INF, -1.7976931348623157e308, 5e-324]),
    "only_nan": (pa.float64(), [NAN, None]),
    "nothing": (pa.string(), [None]),
    "price": decimals(9, 2),
    "total": decimals(18, 6),
    "odd": decimals(21, 1),
    "huge": decimals(38, 10),
    "day": (pa.date32(), [19000, -719162, 2932896, None, -1, -141430]),
    "wall": (pa.timestamp("us"), MICROS),
    "instant": (pa.timestamp("us", "UTC"), MICROS[::-1]),
    # U+FF5E sorts after an emoji in UTF-16, and before it in UTF-8.
    "text": (pa.string(), ["plain", "", None, "😀" * 40, "～", "nul\0byte", "it's \"q\" \\", "x" * 70000, "e\u0301"]),
    # A truncated upper bound cannot be raised past either of these.
    "edge": (pa.string(), ["a" * 17, "\U0010ffff" * 17, None]),
    "blob": (pa.binary(), [b"\1", b"", None, b"\xff" * 40, b"\0", b"\x80\xc3\x28"]),
    "code": (pa.binary(4), [b"abcd", b"\0\0\0\0", None, b"\xff\xff\xff\xff", b"\x80\0\0\1"]),
    "key": (pa.uuid(), [uuid.UUID(int=n).bytes for n in (5, 0, 2**128 - 1, 2**127, 2**127 - 1)] + [None]),
    "point": (POINT, [{"x": 1.0, "label": "a"}, None, {"x": NAN, "label": None}, {"x": -0.0, "label": "z"}]),
    "hollow": (pa.struct([("inner", pa.struct([("n", pa.int32())]))]), [{"inner": {"n": 1}}, {"inner": {}}, {}, None]),
    "numbers": (pa.list_(pa.float64()), [[1.0], [], None, [None], [NAN, -0.0, None]]),
    "matrix": (pa.list_(pa.list_(pa.field("element", pa.int64(), False))), [[[1]], [[], None, [2, 3]], None, []]),
    "path": (pa.list_(POINT), [[{"x": 1.0, "label": "a"}], [None, {"x": 0.0}], [], None]),
    "labels": (pa.map_(pa.string(), pa.binary()), [[("a", b"1")], [("z", None), ("", b"")], [], None]),
    "series": (
        pa.map_(pa.int32(), pa.list_(pa.decimal128(38, 10))),
        [[(1, [Decimal(1)])], [(2, None), (-1, [None, Decimal("-1e-10")])], None],
    ),
}


def every_type(commit):
    ids = range(commit * ROWS_PER_COMMIT + 1, (commit + 1) * ROWS_PER_COMMIT + 1)
    fields = [pa.field("id", pa.int64(), False), *(pa.field(name, kind) for name, (kind, _) in COLUMNS.items())]
    columns = [pa.array([values[(n - 1) % len(values)] for n in ids], kind) for kind, values in COLUMNS.values()]
    return pa.Table.from_arrays([pa.array(ids, pa.int64()), *columns], schema=pa.schema(fields))


def every_type_for_spark(commit):
    """Spark has neither UUIDs nor fixed lengths."""
    rows = every_type(commit)
    keys = pa.array([key and str(key) for key in rows["key"].to_pylist()], pa.string())
    for name, column in (("key", keys), ("code", rows["code"].cast(pa.binary()))):
        rows = rows.set_column(rows.column_names.index(name), name, column)
    return rows
