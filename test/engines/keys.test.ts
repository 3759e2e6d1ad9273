import { describe, expect, test } from 'vitest';
import { verifyMatches } from '../../src/maintenance/compaction/verify.js';
import { scratchFolder } from '../support/scratch.js';
import { byId, decimal, field, source, struct, useEngine } from './support.js';

const { engine } = useEngine();
const at = (generation, ...args) => ({ ...source(...args), generation });
const column = (name, values) => values.map((value) => ({ [name]: value }));

/** The matched positions by source, once both searches agree on them. */
async function match(schema, keyIds, sources, deletes) {
  const matches = await engine.matchKeys({ schema, keyIds, sources, deletes }, scratchFolder());
  try {
    const positions = await matches.positions();
    verifyMatches(sources, positions, await matches.tallies());
    return positions.map((found) => Array.from(found, Number));
  } finally {
    await matches.close();
  }
}

const ID = byId(field(1, 'id', 'int'));

describe('an equality delete', () => {
  test('matches only in sources of an earlier generation, by position over the whole file', async () => {
    const rows = column('id', [1, 2, 3, 4, 1]);
    const sources = [1, 2, 3].map((generation) => at(generation, ID, rows, { groupRows: 2 }));
    const deletes = [at(2, ID, column('id', [2, 3, 3])), at(3, ID, column('id', [1, 3, 9]))];
    expect(await match(ID, [1], sources, deletes)).toEqual([[0, 1, 2, 4], [0, 2, 4], []]);
  });

  test('keeps positions beside empty files and rows that are deleted already', async () => {
    const sources = [at(1, ID, []), at(1, ID, column('id', [7, 8, 7]), { deletedPositions: BigInt64Array.of(0n) })];
    expect(await match(ID, [1], sources, [at(2, ID, column('id', [7]))])).toEqual([[], [2]]);
    expect(await match(ID, [1], sources, [at(2, ID, [])])).toEqual([[], []]);
  });

  test('compares all its keys and no other column, and null matches only null', async () => {
    const schema = byId(field(1, 'a', 'int'), field(2, 'b', 'string'), field(3, 'other', 'int'));
    const rows = (other, ...pairs) => pairs.map(([a, b]) => ({ a, b, other }));
    const data = at(1, schema, rows(1, [null, null], [0, null], [null, ''], [0, ''], [1, 'x'], [1, 'X']));
    const deletes = at(2, schema, rows(2, [null, null], [null, ''], [1, 'x']));
    expect(await match(schema, [1, 2], [data], [deletes])).toEqual([[0, 2, 4]]);
  });

  test('takes NaN for NaN, but not one zero for the other', async () => {
    const [narrow, wide] = ['float', 'double'].map((type) => byId(field(1, 'x', type)));
    const sources = [narrow, wide].map((schema) => at(1, schema, column('x', [0, -0, NaN, 1.5, null])));
    expect(await match(wide, [1], sources, [at(2, wide, column('x', [-0, NaN, 1.5]))])).toEqual([
      [1, 2, 3],
      [1, 2, 3],
    ]);
  });

  test('tells a null struct from a struct with a null key', async () => {
    const schema = byId(field(1, 's', struct(field(2, 'k', 'int'))));
    const data = at(1, schema, column('s', [null, { k: null }, { k: 1 }, { k: 2 }]));
    expect(await match(schema, [2], [data], [at(2, schema, column('s', [{ k: null }, { k: 2 }]))])).toEqual([[1, 3]]);
  });

  test('matches across promoted types', async () => {
    const old = byId(field(1, 'n', 'int'), field(2, 'd', decimal(9, 2)));
    const now = byId(field(1, 'n', 'long'), field(2, 'd', decimal(30, 2)));
    const sources = [
      at(1, old, [{ n: -5, d: -1n }]),
      at(1, now, [
        { n: -5n, d: 2n ** 64n - 1n },
        { n: -5n, d: -1n },
      ]),
    ];
    expect(await match(now, [1, 2], sources, [at(2, old, [{ n: -5, d: -1n }])])).toEqual([[0], [1]]);
  });

  test('sees the partition value, or else null, in a data file that lacks the key', async () => {
    const other = byId(field(2, 'other', 'int'));
    const filled = (value) => at(1, other, [{ other: 1 }], { fills: [{ fieldId: 1, value, when: 'absent' }] });
    const sources = [filled(4), filled(5), at(1, other, [{ other: 1 }])];
    expect(await match(ID, [1], sources, [at(2, ID, column('id', [5, null]))])).toEqual([[], [0], [0]]);
  });

  test('is refused if its file lacks a key', async () => {
    const deletes = at(2, byId(field(2, 'other', 'int')), [{ other: 1 }], { name: 'deletes.parquet' });
    await expect(match(ID, [1], [at(1, ID, [{ id: null }])], [deletes])).rejects.toThrow(/deletes.parquet lacks id/);
  });
});
