// A bin-pack of one partition and a Z-order of the other wait just before their commits, while Spark changes both.
import { beforeAll, describe, expect, test } from 'vitest';
import { spark } from '../peers/index.js';
import { holdRewrite, ICEBERG, outcomeOf, REWRITE } from './maintenance.js';
import { createTable, FORMATS, rowsBetween, upsert, withJavaTable } from './tables.js';

const COMMITS = { status: 'committed' };
const YIELDS = { status: 'yielded' };
const remaps = (remappedRows) => ({ ...COMMITS, remappedRows });

const procedure = ({ id }, name, more) => spark.sql(`CALL ${ICEBERG.name}.system.${name}(table => '${id}', ${more})`);

async function rollBackOneCommit(table) {
  if (table.isDelta) {
    const [{ version }] = await spark.sql(`DESCRIBE HISTORY ${table.sql} LIMIT 1`);
    return spark.sql(`RESTORE TABLE ${table.sql} TO VERSION AS OF ${version - 1}`);
  }
  return withJavaTable(
    table.id,
    `
    table.manageSnapshots().rollbackTo(table.currentSnapshot().parentId()).commit()`,
  );
}

/** In order, on one table. `count` is the number of rows afterwards. */
const STEPS = [
  {
    name: 'deletes',
    first: ({ sql }) => spark.sql(`DELETE FROM ${sql} WHERE id IN (0, 1, 120, 121)`),
    meanwhile: ({ sql }) => spark.sql(`DELETE FROM ${sql} WHERE id IN (2, 3, 50, 51, 198, 199)`),
    result: remaps(3),
    count: 190,
  },
  {
    name: 'updates',
    meanwhile: ({ sql }) => spark.sql(`UPDATE ${sql} SET note = 'changed' WHERE id IN (10, 11, 160, 161)`),
    result: remaps(2),
    count: 190,
  },
  {
    name: 'appends',
    meanwhile: ({ sql }) => spark.sql(`INSERT INTO ${sql} ${rowsBetween(200, 220)}`),
    result: COMMITS,
    count: 210,
  },
  {
    name: 'upserts by equality deletes',
    skip: 'Delta',
    meanwhile: async ({ id }) => (await upsert(id, [20, 20, 200], 'late'), upsert(id, [21], 'late')),
    result: COMMITS,
    count: 210,
  },
  {
    name: 'compacts',
    meanwhile: (table) =>
      table.isDelta
        ? spark.sql(`OPTIMIZE ${table.sql} ZORDER BY (x)`)
        : procedure(table, 'rewrite_data_files', `options => map('rewrite-all', 'true')`),
    result: YIELDS,
    count: 210,
  },
  {
    name: 'rolls back a delete that the rewrite applied',
    first: ({ sql }) => spark.sql(`DELETE FROM ${sql} WHERE id IN (30, 31)`),
    meanwhile: rollBackOneCommit,
    result: YIELDS,
    count: 210,
  },
  {
    name: 'overwrites',
    meanwhile: ({ sql }) => spark.sql(`INSERT OVERWRITE ${sql} ${rowsBetween(50, 150)}`),
    result: YIELDS,
    count: 100,
  },
  {
    name: 'changes the schema',
    meanwhile: ({ sql, isDelta }) =>
      spark.sql(
        ...(isDelta ? [] : [`ALTER TABLE ${sql} RENAME COLUMN note TO remark`]),
        `ALTER TABLE ${sql} ADD COLUMN ${isDelta ? 'remark' : 'note'} string`,
      ),
    result: COMMITS,
    resultOnDelta: YIELDS,
    count: 100,
  },
  {
    name: 'changes the spec, and updates',
    skip: 'Delta',
    meanwhile: ({ sql }) =>
      spark.sql(
        `ALTER TABLE ${sql} ADD PARTITION FIELD bucket(2, id)`,
        `UPDATE ${sql} SET note = 'moved' WHERE id IN (60, 61)`,
      ),
    result: remaps(1),
    count: 100,
  },
  {
    name: 'changes the partition columns',
    skip: 'Iceberg',
    meanwhile: ({ sql }) =>
      spark.sql(`REPLACE TABLE ${sql} USING delta PARTITIONED BY (note) AS ${rowsBetween(0, 10)}`),
    result: YIELDS,
    count: 10,
  },
];

describe.concurrent.each(FORMATS)('%s', (format) => {
  let table;
  beforeAll(async () => {
    table = await createTable(format);
  });

  const steps = STEPS.filter(({ skip }) => !format.startsWith(skip)).map((step, index) => ({ ...step, index }));
  test.sequential.each(steps)('a rewrite is held while a writer $name', async (step) => {
    await step.first?.(table);
    // The curve turns at every step, so that rows always change places.
    const clustering = { kind: 'zorder', columns: step.index % 2 ? ['y', 'x'] : ['x', 'y'] };
    const commits = [
      await holdRewrite(table.id, { ...REWRITE, where: 'part = 0' }),
      await holdRewrite(table.id, { ...REWRITE, where: 'part = 1', clustering }),
    ];
    await step.meanwhile(table);
    const written = await table.rows();
    expect(written).toHaveLength(step.count);

    const results = [...(await commits[0]()), ...(await commits[1]())];
    expect(await table.rows()).toEqual(written);
    const expected = (table.isDelta && step.resultOnDelta) || step.result;
    expect(results, results.map(outcomeOf).join()).toMatchObject([expected, expected]);
  });
});
