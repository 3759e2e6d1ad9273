import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { collect } from '../../../src/base/concurrency.js';
import { DamagedError, NotFoundError } from '../../../src/base/errors.js';
import {
  add,
  checkpoint,
  FILE_VECTOR,
  handWritten,
  INLINE_VECTOR,
  metaData,
  padded,
  protocol,
  remove,
  storageWith,
} from './support.js';

const string = { kind: 'string' };
const long = { kind: 'long' };
const FIELDS = {
  add: { kind: 'struct', fields: { path: string, size: long } },
  protocol: { kind: 'struct', fields: { minReaderVersion: long, minWriterVersion: long } },
  metaData: { kind: 'struct', fields: { id: string, schemaString: string } },
  sidecar: { kind: 'struct', fields: { path: string } },
};

function appended(...names) {
  const log = handWritten();
  for (const name of names) log.commit([add(name)]);
  return log;
}

describe('replay', () => {
  test('a JSON-only log is read without the Parquet engine', async () => {
    const log = appended('a', 'b');
    log.commit([remove('a'), { unknownAction: {} }, add('c')]);
    const table = await log.open({ parquet: undefined });
    expect(await log.live(table)).toEqual(['b', 'c']);
    expect((await table.versions()).map(({ id }) => id)).toEqual([0n, 1n, 2n, 3n]);
  });

  test('a new deletion vector replaces the old one in either order, before and after a checkpoint', async () => {
    const log = appended('a', 'b');
    await checkpoint(log);
    log.commit([
      add('a', { deletionVector: INLINE_VECTOR }),
      remove('a'),
      remove('b'),
      add('b', { deletionVector: FILE_VECTOR }),
    ]);
    log.commit([
      add('a', { deletionVector: { ...FILE_VECTOR, cardinality: 7 } }),
      remove('a', { deletionVector: INLINE_VECTOR }),
    ]);
    const deleted = async () => (await collect((await log.open()).files())).map((file) => file.deletedRowCount).sort();
    expect(await deleted()).toEqual([6, 7]);
    await checkpoint(log);
    expect(await deleted()).toEqual([6, 7]);
  });

  test('a remove that spells the path differently keeps the file from being rewritten', async () => {
    const log = appended('x=a%20b/f');
    log.commit([remove('x=a b/f')]);
    expect((await collect((await log.open()).files()))[0].obstacle).toMatch('another spelling');
  });

  test('a compacted file stands in for missing commits, and never overrules those that exist', async () => {
    const log = appended('a', 'b', 'c');
    log.putActions(`${padded(1)}.${padded(2)}.compacted.json`, [add('compacted')]);
    expect(await log.live()).toEqual(['a', 'b', 'c']);
    log.dropCommits(2);
    expect(await log.live()).toEqual(['c', 'compacted']);
    expect(await (await log.open()).metadataCounts()).toEqual({ deleteFiles: 0, planningFiles: 3 });
  });

  test('a file that one entry both adds and removes is not guessed at, until a later commit settles it', async () => {
    const log = appended('a');
    log.commit([add('b'), remove('b')]);
    await expect(log.live()).rejects.toThrow('both adds and removes b');
    log.commit([remove('b')]);
    expect(await log.live()).toEqual(['a']);
  });

  test.each(['', '{"version":', '{"version":1,"size":3}', '{"version":900,"size":3}'])(
    'the pointer %j is only a hint',
    async (pointer) => {
      const log = appended('a', 'b');
      await checkpoint(log);
      log.dropCommits(0, 1);
      log.put('_delta_log/_last_checkpoint', pointer);
      expect(await log.live(await (await log.open()).reload())).toEqual(['a', 'b']);
    },
  );

  test('a checkpoint that is not on a local disk is downloaded', async () => {
    const log = appended('a', 'b');
    await checkpoint(log);
    log.dropCommits(0, 1, 2);
    const table = await log.open({ storage: storageWith({ localPath: () => undefined }) });
    expect(await log.live(await table.reload())).toEqual(['a', 'b']);
  });

  test('a multi-part checkpoint counts only when it is whole', async () => {
    const log = appended('from-commit');
    const part = (number) => `_delta_log/${padded(1)}.checkpoint.000000000${number}.0000000002.parquet`;
    await log.putParquet(part(1), FIELDS, [protocol(), metaData(), add('one')]);
    expect(await log.live()).toEqual(['from-commit']);
    await log.putParquet(part(2), FIELDS, [add('two')]);
    expect(await log.live()).toEqual(['one', 'two']);
  });

  test.each(['json', 'parquet'])('a V2 checkpoint in %s is read with all its sidecars, or not at all', async (kind) => {
    const log = appended('from-commit');
    const actions = [
      protocol(),
      metaData(),
      { sidecar: { path: 's%201.parquet' } },
      { sidecar: { path: 's2.parquet' } },
    ];
    const name = `${padded(1)}.checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.${kind}`;
    if (kind === 'json') log.putActions(name, actions);
    else await log.putParquet(`_delta_log/${name}`, FIELDS, actions);
    await log.putParquet('_delta_log/_sidecars/s 1.parquet', FIELDS, [add('one')]);
    await expect(log.live()).rejects.toThrow(/sidecar .*s2.parquet .* is missing/);
    await log.putParquet('_delta_log/_sidecars/s2.parquet', FIELDS, [add('two')]);
    expect(await log.live()).toEqual(['one', 'two']);
  });

  test('an unreadable checkpoint gives way to the commits, and is named once they are gone', async () => {
    const log = appended('a', 'b');
    log.put(`_delta_log/${padded(2)}.checkpoint.parquet`, 'PAR1 half a file');
    expect(await log.live()).toEqual(['a', 'b']);
    log.dropCommits(0);
    await expect(log.open()).rejects.toThrow(`${padded(2)}.checkpoint.parquet`);
  });

  test('a checkpoint that is damaged far from its start never passes for a shorter one', async () => {
    const log = appended('a');
    const name = `_delta_log/${padded(1)}.checkpoint.parquet`;
    const adds = Array.from({ length: 130_000 }, (_, index) => add(`file-${index}`));
    await log.putParquet(name, FIELDS, [protocol(), metaData(), ...adds]);
    const table = await log.open();
    const bytes = readFileSync(log.path(name));
    writeFileSync(log.path(name), bytes.fill(0xff, bytes.length - 20_000, bytes.length - 10_000));
    await expect(collect(table.files())).rejects.toThrow(DamagedError);
  });

  test('a gap, an empty commit and a torn commit are each named', async () => {
    const log = appended('a', 'b', 'c');
    log.dropCommits(2);
    await expect(log.open()).rejects.toThrow(/gap: .*0002.json is missing/);
    log.put(`_delta_log/${padded(2)}.json`, '');
    await expect(log.open()).rejects.toThrow('0002.json is empty');
    log.put(`_delta_log/${padded(2)}.json`, '{"commitInfo":{}}\n{"add":{"pa');
    await expect(log.open()).rejects.toThrow('0002.json, line 2');
  });

  test('a folder with no log is no table', async () => {
    const log = handWritten();
    log.dropCommits(0);
    await expect(log.open()).rejects.toThrow(NotFoundError);
  });
});

describe('reload', () => {
  test('reads the new commits without a listing, and leaves the old state as it was', async () => {
    const log = appended('a', 'b', 'c');
    const [reads, listings] = [[], []];
    const storage = storageWith({
      read: (real, location) => (reads.push(location), real.read(location)),
      listFolder: (real, folder) => (listings.push(folder), real.listFolder(folder)),
    });
    const table = await log.open({ storage });
    for (const name of 'defgh') log.commit([add(name)]);
    reads.length = listings.length = 0;
    const newer = await table.reload();
    expect(newer.version).toBe(8n);
    expect(listings).toEqual([]);
    expect(reads.filter((location) => /0[012]\.json$/.test(location) && !/1[012]\.json$/.test(location))).toEqual([]);
    expect(await log.live(newer)).toEqual([...'abcdefgh']);
    expect(await log.live(table)).toEqual([...'abc']);
  });

  test('notices a table that was dropped and created again', async () => {
    const log = appended('a');
    const table = await log.open();
    rmSync(log.location, { recursive: true });
    [[protocol(), metaData({ id: 'other' })], [add('x')], [add('y')]].forEach((actions, version) =>
      log.putActions(`${padded(version)}.json`, actions),
    );
    const newer = await table.reload();
    expect([newer.uuid, await log.live(newer)]).toEqual(['other', ['x', 'y']]);
  });

  test('finds the head after a cleanup has removed the next commits', async () => {
    const log = appended('a');
    const table = await log.open();
    for (const name of 'bcde') log.commit([add(name)]);
    await checkpoint(log);
    log.dropCommits(2, 3, 4);
    expect((await table.reload()).version).toBe(5n);
  });
});
