/** One table for each feature that delta-rs can write. `features.test.ts` says what the keys mean. */
import { deltars } from '../peers/index.js';
import { stored } from './stored.js';

const LAST_CHECKPOINT = '_delta_log/_last_checkpoint';

/** `fill` makes three commits of four rows. Each extra column is an array that repeats down the rows. */
const PRELUDE = `
import datetime as dt
from decimal import Decimal

def fill(columns={}, **options):
    for start in (0, 4, 8):
        ids = range(start, start + 4)
        extra = {name: values.take([i % len(values) for i in ids]) for name, values in columns.items()}
        write_delta(url, pa.table({"id": ids, "label": [f"row {i % 5}" for i in ids], **extra}), **options)

moment = dt.datetime(2024, 1, 2, 3, 4, 5, 678901)
`;

const written =
  (...lines) =>
  ({ url }) =>
    deltars.python(PRELUDE + lines.join('\n'), { url });

const SCALARS = `{
    "flag": pa.array([True, None]),
    "tiny": pa.array([-128, None], pa.int8()),
    "small": pa.array([32767, None], pa.int16()),
    "whole": pa.array([-1, None], pa.int32()),
    "big": pa.array([2**63 - 1, None]),
    "single": pa.array([1.5, None], pa.float32()),
    "wide": pa.array([1e-7, None]),
    "price": pa.array([Decimal("12.30"), None]),
    "words": pa.array(["a", None]),
    "born": pa.array([dt.date(1969, 12, 31), None]),
    "instant": pa.array([moment, None], pa.timestamp("us", "UTC")),
}`;
const SCALAR_FILTERS = ['big = 9223372036854775807', "instant > '2024-01-02T03:04:05.6789Z'", 'born IS NULL'];

const checkpointedTwice = written('for _ in range(2):', '    fill()', '    load_delta(url).create_checkpoint()');

export const DELTARS_TABLES = [
  {
    name: 'every_type',
    evidence: /decimal\(4,2\)/,
    write: written(`fill(${SCALARS} | {
      "bytes": pa.array([b"\\x00\\xff", b"", None]),
      "items": pa.array([[1, None], [], None]),
      "pairs": pa.array([[("k", 1)], [], None], pa.map_(pa.string(), pa.int64())),
      "point": pa.array([{"x": float("nan")}, {"x": -0.0}, {"x": None}, None]),
    })`),
    filters: SCALAR_FILTERS,
  },
  {
    name: 'stale_last_checkpoint',
    evidence: /05\.checkpoint\.parquet/,
    write: (table) =>
      checkpointedTwice(table).then(() => stored(table.url).write(LAST_CHECKPOINT, '{"version":2,"size":5}')),
  },
  {
    name: 'missing_last_checkpoint',
    evidence: /05\.checkpoint\.parquet/,
    write: (table) => checkpointedTwice(table).then(() => stored(table.url).remove(LAST_CHECKPOINT)),
  },
  {
    name: 'compacted_log',
    evidence: /\.compacted\.json/,
    write: written('fill()', 'load_delta(url).delete("id = 5")', 'load_delta(url).compact_logs(1, 3)'),
  },
  {
    name: 'partitions_of_every_type',
    evidence: /"partitionValues":\{[^}]*"born":null/,
    write: written(`columns = ${SCALARS}`, 'fill(columns, partition_by=list(columns))'),
    filters: SCALAR_FILTERS,
  },
  {
    name: 'partitions_with_odd_characters',
    evidence: /"place":"日本 é"/,
    write: written('fill({"place": pa.array(["a b+c%20d", "x/y=z:?#&", "日本 é", None])}, partition_by=["place"])'),
    filters: ["place = 'a b+c%20d'", "place = 'x/y=z:?#&'", 'place IS NULL'],
  },
  ...['name', 'id'].map((mode) => ({
    name: `column_mapping_by_${mode}`,
    evidence: /delta\.columnMapping\.physicalName/,
    write: written(
      `fill({"point": pa.array([{"x": 1}, None])}, configuration={"delta.columnMapping.mode": "${mode}"})`,
    ),
  })),
  {
    name: 'change_data_feed',
    evidence: /"cdc":\{/,
    write: written('fill(configuration={"delta.enableChangeDataFeed": "true"})', 'load_delta(url).delete("id = 5")'),
  },
  {
    name: 'timestamp_ntz',
    evidence: /"timestampNtz"/,
    write: written('fill({"wall": pa.array([moment, dt.datetime(1969, 12, 31), None])})'),
    filters: ["wall > '2024-01-02 03:04:05.6789'"],
  },
  {
    name: 'generated_column',
    evidence: /delta\.generationExpression/,
    write: written(
      'from deltalake import Field',
      'twice = Field("twice", "long", metadata={"delta.generationExpression": "id * 2"})',
      'schema = deltalake.Schema([Field("id", "long"), Field("label", "string"), twice])',
      'deltalake.DeltaTable.create(url, schema, storage_options=storage_options if url.startswith("s3") else None)',
      'fill()',
    ),
    filters: ['twice = 22'],
  },
  {
    name: 'constraints',
    evidence: /delta\.constraints\.natural/,
    write: written('fill()', 'load_delta(url).alter.add_constraint({"natural": "id >= 0"})'),
  },
];
