import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { collect } from '../../../src/base/concurrency.js';
import { appendFiles, createDeltaTable } from '../../../src/formats/delta/index.js';
import { openStorage } from '../../../src/storage/index.js';
import { compareScalars, scalarColumns } from '../../../src/table/schema.js';
import { scratchFolder } from '../../support/scratch.js';
import { add, column, handWritten, INLINE_VECTOR, metaData, parquet, protocol, struct, written } from './support.js';

/** The statistics, as text, that the log gets for files which hold `stats` in every column. */
async function logged(columns, stats, properties = {}) {
  const log = handWritten([protocol(), metaData({ columns, properties })]);
  const table = await log.open();
  const ids = scalarColumns(table.fields).map(({ field }) => field.id);
  await appendFiles(
    table,
    stats.map((each, index) => written(log.path(`${index}`), { stats: new Map(ids.map((id) => [id, each])) })),
  );
  return log.actions(1, 'add').map((action) => action.stats);
}

async function recorded(type, stats, more = {}, metadata = {}) {
  const table = await handWritten([
    protocol(),
    metaData({ columns: [column('c', type, metadata)] }),
    add('a', { stats, ...more }),
  ]).open();
  return table.recordedStats((await collect(table.files()))[0]).get(table.fields[0].id);
}

const bounds = (lower, upper) => `"minValues":{${lower && `"c":${lower}`}},"maxValues":{${upper && `"c":${upper}`}}`;

describe('written statistics', () => {
  test.each([
    ['long', -(2n ** 63n), 2n ** 63n - 1n, '-9223372036854775808', '9223372036854775807'],
    ['decimal(38,10)', -5n, 10n ** 38n - 1n, '-0.0000000005', '9999999999999999999999999999.9999999999'],
    ['timestamp', -1n, 1001n, '"1969-12-31T23:59:59.999Z"', '"1970-01-01T00:00:00.002Z"'],
    ['timestamp_ntz', 0n, 253402300799999999n, '"1970-01-01T00:00:00.000"', '"9999-12-31T23:59:59.999999"'],
    ['date', -719162, 3_000_000, '"0001-01-01"', ''],
    ['double', -0, Infinity, '-0.0', ''],
    ['float', Math.fround(0.1), 1e21, '0.10000000149011612', '1e+21'],
    ['binary', Uint8Array.of(1), Uint8Array.of(2), '', ''],
  ])('%s bounds are exact or wider', async (type, lower, upper, least, most) => {
    const [stats] = await logged([column('c', type)], [{ nullCount: 1, nanCount: 0, lower, upper }]);
    expect(stats).toBe(`{"numRecords":5,${bounds(least, most)},"nullCount":{"c":1}}`);
  });

  test('a file with NaN has no bounds, and an unknown count is not zero', async () => {
    const [stats] = await logged([column('c', 'double')], [{ nanCount: 1, lower: 1, upper: 2 }]);
    expect(stats).toBe(`{"numRecords":5,${bounds('', '')},"nullCount":{}}`);
  });

  test('shortened text still bounds the value, in valid characters', async () => {
    const unit = fc.constantFrom('a', '\u007f', '\ud7ff', '\uffff', '😀', '\u{10ffff}');
    const texts = fc.sample(fc.string({ unit, maxLength: 7 }), { seed: 1, numRuns: 300 });
    const all = await logged(
      [column('c', 'string')],
      texts.map((text) => ({ lower: text, upper: text })),
      { 'delta.dataSkippingStringPrefixLength': '3' },
    );
    texts.forEach((text, index) => {
      const { minValues, maxValues } = JSON.parse(all[index]);
      expect(compareScalars(minValues.c, text)).toBeLessThanOrEqual(0);
      if (maxValues.c === undefined) expect(text.startsWith('\u{10ffff}'.repeat(3))).toBe(true);
      else expect(compareScalars(maxValues.c, text)).toBeGreaterThanOrEqual(0);
      for (const bound of [minValues.c, maxValues.c ?? '']) expect(bound).toMatch(/^\P{Surrogate}{0,3}$/u);
    });
  });

  test.each([
    [{ 'delta.dataSkippingNumIndexedCols': '2' }, { s: { x: 0 } }],
    [{ 'delta.dataSkippingNumIndexedCols': '-1' }, { s: { x: 0, y: 0 }, 'a,b.c': 0 }],
    [{ 'delta.dataSkippingStatsColumns': 'S.y, `a,b.c`' }, { s: { y: 0 }, 'a,b.c': 0 }],
    [{ 'delta.dataSkippingStatsColumns': 's' }, { s: { x: 0, y: 0 } }],
  ])('%j chooses the columns', async (properties, expected) => {
    const list = column('l', { type: 'array', elementType: 'long', containsNull: true });
    const columns = [list, column('s', struct(column('x', 'long'), column('y', 'long'))), column('a,b.c', 'long')];
    const [stats] = await logged(columns, [{ nullCount: 0 }], properties);
    expect(JSON.parse(stats).nullCount).toEqual(expected);
  });
});

describe("other writers' statistics", () => {
  test('longs are exact, and a timestamp maximum may be a millisecond low', async () => {
    expect(await recorded('long', `{${bounds('1', '9007199254740993')}}`)).toEqual({
      lower: 1n,
      upper: 9007199254740993n,
    });
    const times = bounds('"1970-01-01T01:00:00.001+01:00"', '"1970-01-01T00:00:00.002Z"');
    expect(await recorded('timestamp', `{${times}}`)).toEqual({ lower: 1000n, upper: 2999n });
  });

  test('a decimal that went through a double, and text that was cut, still bound the true value', async () => {
    expect((await recorded('decimal(30,2)', `{${bounds('', '1e20')}}`)).upper).toBeGreaterThan(10n ** 22n + 1000n);
    const { upper } = await recorded('string', `{${bounds('', `"${'a'.repeat(32)}\ufffd"`)}}`);
    expect(compareScalars(upper, `${'a'.repeat(32)}😀`)).toBeGreaterThan(0);
  });

  test.each(['decimal(38,0)', 'decimal(38,2)'])('a %s that was clamped to a long has no bound', async (type) => {
    const clamped = `{${bounds('-9223372036854775808', '9223372036854775807')}}`;
    expect(await recorded(type, clamped)).toEqual({});
    expect(await recorded('long', clamped)).toEqual({ lower: -(2n ** 63n), upper: 2n ** 63n - 1n });
  });

  test('what cannot be trusted is unknown', async () => {
    expect(await recorded('long', '{"minValues":')).toEqual({});
    expect(await recorded('long', '{"numRecords":30,"nullCount":{"c":2}}', { deletionVector: INLINE_VECTOR })).toEqual(
      {},
    );
    const widened = { 'delta.typeChanges': [{ fromType: 'float', toType: 'double' }] };
    expect(await recorded('double', `{${bounds('0.1', '0.1')}}`, {}, widened)).toEqual({});
  });
});

test('a new table takes racing appends, with partition values that read back', async () => {
  const location = scratchFolder();
  const field = (name, type) => ({ id: 0, name, type, required: false, storedName: name, aliases: [] });
  const fields = [field('n', { kind: 'int' }), field('at', { kind: 'timestamp', utc: true, unit: 'micros' })];
  const options = { name: 't', location, storage: openStorage(), parquet, fields, partitionColumns: ['at'] };
  const table = await createDeltaTable(options);
  await Promise.all(
    [1n, null].map((at) => appendFiles(table, [written(`${location}/${at}`, { partitionValues: { at } })])),
  );
  const head = await table.reload();
  const files = (await collect(head.files())).sort((a, b) => a.location.localeCompare(b.location));
  expect(files.map((file) => head.recordedStats(file).get(head.fields[1].id))).toEqual([
    { nullCount: 0, lower: 1n, upper: 1n },
    { nullCount: 5 },
  ]);
  await expect(createDeltaTable(options)).rejects.toThrow('already');
});
