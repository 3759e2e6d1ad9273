/** What the peers say about an Iceberg table. Nothing here goes through Dredge. */
import { pyiceberg, spark } from '../peers/index.js';

export const tableProperties = (properties) =>
  `TBLPROPERTIES (${Object.entries(properties)
    .map(([key, value]) => `'${key}' = '${value}'`)
    .join(', ')})`;

interface TableState {
  readonly metadata: string;
  readonly files: string[];
  /** Oldest first. */
  readonly snapshots: { id: string; operation: string; list: string }[];
}

export const stateOf = (id) =>
  pyiceberg.python<TableState>(
    `
    table = load_table(id)
    entries = [entry for m in table.current_snapshot().manifests(table.io) for entry in m.fetch_manifest_entry(table.io)]
    return {
        "metadata": table.metadata_location,
        "files": sorted(entry.data_file.file_path for entry in entries if entry.data_file.content == 0),
        "snapshots": [
            {"id": str(s.snapshot_id), "operation": s.summary.operation.value, "list": s.manifest_list}
            for s in sorted(table.snapshots(), key=lambda s: s.timestamp_ms)
        ],
    }`,
    { id },
  );

/** Those of `locations` that are in the store. */
export const existing = (id, locations) =>
  pyiceberg.python<string[]>('io = load_table(id).io; return [l for l in locations if io.new_input(l).exists()]', {
    id,
    locations,
  });

/** A file such as a failed job leaves behind. Returns its location. */
export const plantOrphan = (id) =>
  pyiceberg.python<string>(
    `
    table = load_table(id)
    location = table.location() + "/data/never-committed.parquet"
    with table.io.new_output(location).create() as output:
        output.write(b"PAR1")
    return location`,
    { id },
  );

/** A filter is one text for both peers, or `{ spark, pyiceberg }` with the spelling of each that can apply it. */
const spelled = (filters, peer) => filters.map((filter) => (typeof filter === 'string' ? filter : filter[peer]));

/** The cast is for PySpark, whose `toArrow` fails on a required field inside a null struct. */
export const sparkRows = (source) =>
  spark.python<string[]>(
    `
    frame = spark.sql(f"SELECT * FROM {source}")
    return rows(frame.select([frame[field.name].cast(field.dataType) for field in frame.schema.toNullable()]))`,
    { source },
  );

/** Each gives all rows, and the ids that each filter selects: null for a filter that the peer cannot apply. */
export const readers = {
  spark: async (id, filters = []) => ({
    rows: await sparkRows(id),
    selected: await spark.python(
      `
      scans = [f"SELECT {n} AS n, id FROM {id} WHERE {text}" for n, text in enumerate(filters) if text]
      found = sql(" UNION ALL ".join(scans)) if scans else []
      return [text and sorted(row.id for row in found if row.n == n) for n, text in enumerate(filters)]`,
      { id, filters: spelled(filters, 'spark') },
    ),
  }),
  pyiceberg: (id, filters = []) =>
    pyiceberg.python<{ rows: string[]; selected: unknown[] }>(
      `
      table = load_table(id)
      ids = lambda text: sorted(table.scan(text, ("id",)).to_arrow()["id"].to_pylist())
      return {"rows": canonical(table.scan().to_arrow()), "selected": [text and ids(text) for text in filters]}`,
      { id, filters: spelled(filters, 'pyiceberg') },
    ),
};

/** Each appends one more copy of the row whose id is 1. */
export const appenders = {
  spark: (id) => spark.sql(`INSERT INTO ${id} SELECT * FROM ${id} WHERE id = 1 LIMIT 1`),
  pyiceberg: (id) =>
    pyiceberg.python(
      `
      table = load_table(id)
      table.append(table.scan("id = 1", limit=1).to_arrow().cast(table.schema().as_arrow()))`,
      { id },
    ),
};
