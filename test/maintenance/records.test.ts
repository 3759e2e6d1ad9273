import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { DamagedError, RefusalError } from '../../src/base/errors.js';
import { readRecord, writeRecord } from '../../src/maintenance/records.js';
import { openStorage } from '../../src/storage/index.js';
import { scratchFolder } from '../support/scratch.js';

const table = { storage: openStorage() };

test("a record keeps every value exactly, and users' keys that look like tags", async () => {
  const location = `${scratchFolder()}/record.json`;
  const body = {
    ids: [2n ** 63n - 1n, 2n ** 63n - 2n],
    floats: [NaN, -0, -Infinity, 0.1],
    stats: new Map([[1, { lower: Buffer.from([0, 255]) }]]),
    partition: { $bigint: 'text', other: null },
  };
  await writeRecord(table, location, 'rewrite-task', body);
  expect(await readRecord(table, location, 'rewrite-task')).toStrictEqual(body);
});

test.each([
  ['{"kind":"trash-ledger","version":2,"body":{}}', RefusalError],
  ['{"kind":"rewrite-task","version":1,"body":{}}', DamagedError],
  ['{"kind":"trash-l', DamagedError],
])('%s is not taken for a ledger', async (text, kind) => {
  const location = `${scratchFolder()}/ledger.json`;
  writeFileSync(location, text);
  const reading = readRecord(table, location, 'trash-ledger');
  await expect(reading).rejects.toThrow(kind);
  await expect(reading).rejects.toThrow(location);
});
