import { expect, test } from 'vitest';
import { NotFoundError } from '../../src/base/errors.js';

/** A change that every catalog can apply, and that conflicts only with itself. */
export function tagging({ json }, name) {
  return {
    requirements: [
      { type: 'assert-table-uuid', uuid: json['table-uuid'] },
      { type: 'assert-ref-snapshot-id', ref: name, 'snapshot-id': null },
    ],
    updates: [
      { action: 'set-snapshot-ref', 'ref-name': name, type: 'tag', 'snapshot-id': BigInt(json['current-snapshot-id']) },
    ],
  };
}

export async function commitTag(store, name) {
  const base = await store.load();
  return store.commit(base, tagging(base, name));
}

export const tagsOf = async (store) =>
  Object.keys((await store.load()).json.refs)
    .filter((name) => name !== 'main')
    .sort();

/** `create` makes a table with one snapshot, and gives `open()`, `openMissing()` and `recreate()`. */
export function metadataStoreContract(create) {
  test('a commit is seen by the next load, with exact ids and a longer log', async () => {
    const { open } = await create();
    const store = await open();
    const base = await store.load();
    expect(store.refusal).toBeUndefined();
    await store.prepareChange();
    expect(await store.commit(base, tagging(base, 'one'))).toEqual({ kind: 'committed' });
    const { json, location, storage } = await (await open()).load();
    expect(json.refs.one['snapshot-id']).toBe(base.json['current-snapshot-id']);
    expect(json.snapshots).toEqual(base.json.snapshots);
    expect(json['metadata-log'].at(-1)['metadata-file'].split('/').at(-1)).toBe(base.location.split('/').at(-1));
    expect(await storage.stat(location)).toBeDefined();
  });

  test('a commit on a stale base is raced, and changes nothing', async () => {
    const { open } = await create();
    const store = await open();
    const base = await store.load();
    await commitTag(await open(), 'one');
    const { location } = await store.load();
    expect(await store.commit(base, tagging(base, 'one'))).toMatchObject({ kind: 'raced' });
    expect((await store.load()).location).toBe(location);
  });

  test('racing committers that retry lose no commit', async () => {
    const { open } = await create();
    const names = ['a', 'b', 'c', 'd'];
    const outcomes = await Promise.all(
      names.map(async (name) => {
        const store = await open();
        for (;;) {
          const outcome = await commitTag(store, name);
          if (outcome.kind !== 'raced') return outcome;
        }
      }),
    );
    expect(outcomes).toEqual(names.map(() => ({ kind: 'committed' })));
    expect(await tagsOf(await open())).toEqual(names);
  });

  test('a commit never lands on a table that was dropped and created again', async () => {
    const { open, recreate } = await create();
    const store = await open();
    const base = await store.load();
    await recreate();
    expect(await store.commit(base, tagging(base, 'one'))).toMatchObject({ kind: 'raced' });
    expect((await store.load()).json['table-uuid']).not.toBe(base.json['table-uuid']);
    expect(await tagsOf(store)).toEqual([]);
  });

  test('a missing table is not found', async () => {
    const { openMissing } = await create();
    await expect((await openMissing()).load()).rejects.toThrow(NotFoundError);
  });
}
