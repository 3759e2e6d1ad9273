// Each tier in turn on merge-on-read tables. Spark must read the same rows, and in version 3 the same lineage.
import { expect, test } from 'vitest';
import { pyiceberg, spark } from '../peers/index.js';
import { compact, FOLD, FOLD_AS_SOLE_COMPACTOR, REWRITE } from './maintenance.js';
import { createTable, fileCounts, rowsBetween, upsert, withJavaTable } from './tables.js';

const FOLDED = ['fold-deletes', 'committed'];
const PACKED = ['bin-pack', 'committed'];
const ZORDER = { ...REWRITE, clustering: { kind: 'zorder', columns: ['x', 'y'] } };
const TIDY = { data: 2, positions: 0, equalities: 0 };

/** Gives a function that runs one tier, checks its outcome and the rows, and returns the counts of files. */
async function judge(table) {
  const before = await table.rows();
  return async (request, outcome) => {
    expect(await compact(table.id, request)).toEqual(outcome);
    expect(await table.rows()).toEqual(before);
    return fileCounts(table.id);
  };
}

const changeRows = ({ id }) =>
  spark.sql(
    `DELETE FROM ${id} WHERE id IN (0, 1, 198, 199)`,
    `UPDATE ${id} SET note = 'changed' WHERE id IN (2, 3, 150, 151)`,
  );

test.concurrent.each([
  // Spark itself keeps one delete file for each data file, which leaves nothing to fold.
  ['file', [], 4],
  ['partition', FOLDED, 4],
])('version 2 with %s-scoped deletes keeps its rows through each tier', async (granularity, folding, positions) => {
  const table = await createTable('Iceberg v2', granularity);
  await changeRows(table);
  const run = await judge(table);
  expect(await run(FOLD, folding)).toEqual({ data: 6, positions, equalities: 0 });
  expect(await run(REWRITE, PACKED)).toEqual(TIDY);
});

test.concurrent('version 3 keeps lineage, defaults and variants through rewrites and an append', async () => {
  const created = await createTable('Iceberg v3');
  const { id } = created;
  const columns = 'id, note, tier, to_json(extra) AS extra, _row_id, _last_updated_sequence_number';
  const table = { id, rows: () => spark.rows(`SELECT ${columns} FROM ${id}`) };
  await withJavaTable(
    id,
    `
    literal, types = iceberg.expressions.Literal.of, iceberg.types.Types
    table.updateSchema().addColumn("tier", types.StringType.get(), literal("initial")).commit()
    table.updateSchema().updateColumnDefault("tier", literal("later")).addColumn("extra", types.VariantType.get()).commit()`,
  );
  await spark.sql(
    `UPDATE ${id} SET tier = NULL, extra = parse_json(concat('{"n":', id, ',"a":[1.50,null,"é"]}')) WHERE id % 50 < 2`,
    `DELETE FROM ${id} WHERE id IN (1, 7, 198)`,
  );
  const before = await table.rows();
  expect(before.filter((row) => row.includes('tier="initial"'))).toHaveLength(190);

  const run = await judge(table);
  expect(await run(REWRITE, PACKED)).toEqual(TIDY);
  expect(await run(ZORDER, ['zorder', 'committed'])).toEqual(TIDY);
  await spark.sql(`INSERT INTO ${id} SELECT *, 'given', NULL FROM (${rowsBetween(200, 210)})`);
  await (
    await judge(table)
  )(REWRITE, PACKED);
  const after = await table.rows();
  expect(after).toEqual(expect.arrayContaining(before));
  expect(new Set(after.map((row) => /_row_id=(\d+)/.exec(row)[1])).size).toBe(before.length + 10);
});

test.concurrent.each(['Iceberg v2', 'Iceberg v3'])(
  'upserts to %s keep their rows through each tier',
  async (format) => {
    const table = await createTable(format, 'partition');
    await upsert(table.id, [4, 104, 300, 4], 'first');
    await upsert(table.id, [4, 6, 300, 302, 302], 'second');
    await upsert(table.id, [5, 301, 301], 'third');
    await upsert(table.id, [5, 105], 'fourth');
    await changeRows(table);
    expect(await table.rows()).toHaveLength(199);

    const run = await judge(table);
    expect(await run(FOLD, format === 'Iceberg v2' ? FOLDED : [])).toMatchObject({ data: 10, equalities: 4 });
    expect(await run(FOLD_AS_SOLE_COMPACTOR, FOLDED)).toMatchObject({ data: 10, equalities: 0 });

    await upsert(table.id, [4, 8, 8], 'fifth');
    const rerun = await judge(table);
    expect(await rerun(REWRITE, PACKED)).toEqual(TIDY);
    expect(await rerun(ZORDER, ['zorder', 'committed'])).toEqual(TIDY);
  },
);

test.concurrent('files move to the current spec, and a purge erases a dropped column', async () => {
  const table = await createTable('Iceberg v3');
  const { id } = table;
  await upsert(id, [4, 104, 4], 'upserted');
  await spark.sql(`ALTER TABLE ${id} REPLACE PARTITION FIELD part WITH bucket(3, id)`);
  expect(await (await judge(table))({ partitionSpec: 'current' }, PACKED)).toMatchObject({ equalities: 0 });
  const misplaced = `_spec_id != 1 OR _partition.id_bucket_3 != rest_local.system.bucket(3, id)`;
  expect(await spark.rows(`SELECT id FROM ${id} WHERE ${misplaced}`)).toEqual([]);

  const storedColumns = () =>
    pyiceberg.python(
      `return sorted({name for task in load_table(id).scan().plan_files()
        for name in pq.read_schema(task.file.file_path.removeprefix("file:").replace("///", "/")).names})`,
      { id },
    );
  await spark.sql(`ALTER TABLE ${id} DROP COLUMN note`);
  expect(await storedColumns()).toContain('note');
  await (
    await judge(table)
  )({ purge: true, minFiles: 100 }, PACKED);
  expect(await storedColumns()).not.toContain('note');
  expect(await compact(id, { purge: true, minFiles: 100 })).toEqual([]);
});

test.concurrent('nanosecond timestamps are carried exactly, as Java’s generic reader sees them', async () => {
  const { id } = await createTable('Iceberg v3');
  await withJavaTable(
    id,
    `
    nanos = iceberg.types.Types.TimestampNanoType
    table.updateSchema().addColumn("local", nanos.withoutZone()).addColumn("zoned", nanos.withZone()).commit()`,
  );
  const times = ['1969-12-31T23:59:59.999999999', '2024-02-29T01:02:03.000000001'];
  for (const [key, time] of times.entries()) {
    await upsert(id, [key], 'timed', { local: time, zoned: `${time}+00:00` });
  }
  const rows = () =>
    withJavaTable(
      id,
      `
    return sorted(record.toString() for record in iceberg.data.IcebergGenerics.read(table).build().iterator())`,
    );
  const before = (await rows()).join();
  for (const time of times) expect(before).toContain(`${time}, ${time}Z`);
  expect(await (await judge({ id, rows }))(ZORDER, ['zorder', 'committed'])).toEqual(TIDY);
});
