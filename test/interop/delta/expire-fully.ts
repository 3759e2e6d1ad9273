import { rmSync } from 'node:fs';
import { MINUTE } from '../../../src/base/units.js';
import { createParquetRecords } from '../../../src/engines/duckdb/records.js';
import { openDeltaTable } from '../../../src/formats/delta/index.js';
import { openStorage } from '../../../src/storage/index.js';

/** Leaves a local table nothing but its newest version: a checkpoint, one commit and the live files. */
export async function expireFully(location) {
  const parquet = createParquetRecords();
  try {
    const table = await openDeltaTable({ name: location, location, storage: openStorage(), parquet });
    const plan = await table.planExpiry({ olderThanMs: 0, keepLast: 1, logOlderThanMs: 0 }, Date.now() + MINUTE);
    await plan.commit?.();
    for (const file of plan.files) rmSync(file.location);
    return plan;
  } finally {
    await parquet.close();
  }
}
