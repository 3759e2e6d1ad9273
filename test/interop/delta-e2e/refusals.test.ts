import { describe, expect, test } from 'vitest';
import { catalog, deltaCatalogs, deltars, newTable } from '../peers/index.js';
import { testProject } from '../support/project.js';
import { FORGET_NOW } from './passes.js';
import { stored } from './stored.js';

const NOW = ['--older-than', '0s', '--allow-short-retention'];
const COMMANDS = [['run'], ['compact', '--all'], ['expire', '--keep-last', '1', ...NOW], ['orphans', ...NOW]];

/** Every command would find work: small files, a removed file and a stray one. */
async function messyTable(within) {
  const table = await newTable(within);
  await deltars.python('for mode in ("append", "overwrite", "append"): write_delta(url, pa.table({"n": [1]}), mode)', {
    url: table.url,
  });
  await stored(table.url).write('stray.parquet', 'left by a writer that died');
  return table;
}

async function expectEveryCommandRefused(within, { id, url }, words) {
  const project = testProject({ catalogs: [within], policies: [{ tables: [id], ...FORGET_NOW }] });
  const before = await stored(url).hashes();
  for (const [command, ...flags] of COMMANDS) {
    const { code, stdout, stderr } = await project.start([command, id, ...flags]).finished;
    expect({ command, code, output: stdout + stderr }).toEqual({
      command,
      code: 3,
      output: expect.stringContaining(words),
    });
    expect(await stored(url).hashes(), command).toEqual(before);
  }
}

describe.each(deltaCatalogs)('$name', (within) => {
  test.each([
    ['reader', { minReaderVersion: 3, readerFeatures: ['holograms'] }],
    ['writer', { minReaderVersion: 1 }],
  ])('an unknown %s feature is refused by name, with not one byte changed', async (_kind, reading) => {
    const table = await messyTable(within);
    await stored(table.url).commit({ protocol: { ...reading, minWriterVersion: 7, writerFeatures: ['holograms'] } });
    await expectEveryCommandRefused(within, table, 'holograms');
  });
});

test('a table on S3 is not changed until the operator says how its writers commit', async () => {
  const declared = catalog('delta_s3');
  const { writers, ...dredge } = declared.dredge;
  const undeclared = { ...declared, dredge };
  const table = await messyTable(declared);
  await expectEveryCommandRefused(undeclared, table, '--writers');

  await testProject({ catalogs: [undeclared], policies: [] }).json([
    'compact',
    table.id,
    '--all',
    '--writers',
    writers,
  ]);
  expect(await deltars.files(table.url)).toHaveLength(1);
});
