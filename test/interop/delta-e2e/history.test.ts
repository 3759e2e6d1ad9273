import { expect, test } from 'vitest';
import { catalog, newTable } from '../peers/index.js';
import { testProject } from '../support/project.js';
import { COMPACT_NOW, expectRewritten } from './passes.js';
import { spark } from './spark.js';

const within = catalog('delta_local');

test.each([
  ['compaction', {}, ''],
  ['Z-order', { clustering: { zorder: ['id', 'n'] } }, 'ZORDER BY (id, n)'],
])("DESCRIBE HISTORY shows a %s as it shows Spark's OPTIMIZE", async (_kind, policy, clause) => {
  const [ours, sparks] = await Promise.all([newTable(within), newTable(within)]);
  for (const { sql } of [ours, sparks]) {
    await spark.sql(`CREATE TABLE ${sql} USING delta AS SELECT id, id % 3 AS n FROM range(0, 12, 1, 3)`);
  }
  await spark.sql(`OPTIMIZE ${sparks.sql} ${clause}`);
  const project = testProject({ catalogs: [within], policies: [{ tables: [ours.id], ...COMPACT_NOW, ...policy }] });
  expectRewritten((await project.run())[ours.id]);

  const [actual] = await spark.sql(`DESCRIBE HISTORY ${ours.sql} LIMIT 1`);
  const [model] = await spark.sql(`DESCRIBE HISTORY ${sparks.sql} LIMIT 1`);
  const { version, operation, operationParameters, readVersion, isolationLevel, isBlindAppend } = model;
  const { numAddedFiles, numRemovedFiles, numRemovedBytes } = model.operationMetrics;
  expect(actual).toMatchObject({
    ...{ version, operation, operationParameters, readVersion, isolationLevel, isBlindAppend },
    operationMetrics: { numAddedFiles, numRemovedFiles, numRemovedBytes },
    engineInfo: expect.stringMatching(/dredge/i),
  });
  expect(Object.keys(actual.operationMetrics)).toEqual(expect.arrayContaining(Object.keys(model.operationMetrics)));
});
