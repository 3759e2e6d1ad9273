import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fileNamer, originOf } from '../../src/maintenance/compaction/file-names.js';
import { splitIntoGroups } from '../../src/maintenance/compaction/groups.js';
import { isCandidate, judgePartition } from '../../src/maintenance/compaction/selection.js';

const rules = { targetBytes: 1000, minFiles: 5, deleteRatio: 0.3, orderTag: undefined };
const clustering = { ...rules, orderTag: 'z1' };

let count = 0;
const file = (sizeBytes, more = {}) => ({
  location: `/t/${count++}`,
  sizeBytes,
  rowCount: 100,
  deletedRowCount: 0,
  ...more,
});
const ours = (sizeBytes, origin = {}) =>
  file(sizeBytes, { location: `/t/${fileNamer({ targetBytes: 1000, runId: 'run', ...origin })(0)}` });
const several = (length, make) => Array.from({ length }, make);
const verdict = (files, by = rules) =>
  judgePartition(
    files.filter((one) => isCandidate(one, by)),
    by,
  ).kind;

test('small files are merged once there are min-files of them', () => {
  expect(verdict(several(4, () => file(10)))).toBe('skip');
  expect(verdict(several(5, () => file(10)))).toBe('rewrite');
  expect(verdict(several(5, () => file(800)))).toBe('tidy');
});

test('a lone small file is left, whatever min-files says', () => {
  expect(verdict([file(10)], { ...rules, minFiles: 1 })).toBe('tidy');
  expect(verdict([file(10)], { ...rules, all: true })).toBe('rewrite');
});

test('what one run left is merged again only for a larger target', () => {
  const leftovers = several(9, () => ours(300));
  expect(verdict(leftovers)).toBe('tidy');
  expect(verdict(leftovers, { ...rules, targetBytes: 2000 })).toBe('rewrite');
});

test('a file of any size is rewritten at the delete ratio, or at any deletes when purging', () => {
  expect(verdict([file(1000, { deletedRowCount: 29 })])).toBe('tidy');
  expect(verdict([file(1000, { deletedRowCount: 30 })])).toBe('rewrite');
  expect(verdict([file(1000, { deletedRowCount: 1 })], { ...rules, purge: true })).toBe('rewrite');
});

test('files in another order, or none, are clustered', () => {
  expect(verdict([file(5000)], clustering)).toBe('rewrite');
  expect(verdict([ours(1000, { orderTag: 'z2' })], clustering)).toBe('rewrite');
  expect(verdict([ours(1000, { orderTag: 'z1' })], clustering)).toBe('tidy');
});

test('a trickle does not rewrite a clustered file on every pass', () => {
  expect(verdict([ours(500, { orderTag: 'z1' }), file(10)], clustering)).toBe('skip');
  expect(verdict([ours(500, { orderTag: 'z1' }), file(500)], clustering)).toBe('rewrite');
});

test('names in the first scheme are still understood', () => {
  expect(originOf('s3://b/t/dredge1-z0a1b2c3d-536870912-20240501T120000Z3fa9c2d1-00ff00ff00ff00ff-3.parquet')).toEqual({
    orderTag: 'z0a1b2c3d',
    targetBytes: 536870912,
    runId: '20240501T120000Z3fa9c2d1',
  });
});

test('groups hold every file once, and pass the limit by at most one file', () => {
  const property = fc.property(fc.array(fc.nat(3000), { minLength: 1, maxLength: 60 }), (sizes) => {
    const files = sizes.map((size) => file(size));
    const groups = splitIntoGroups(files, 4000);
    expect(new Set(groups.flat())).toEqual(new Set(files));
    expect(groups.flat()).toHaveLength(files.length);
    for (const group of groups) {
      expect(group.reduce((sum, one) => sum + one.sizeBytes, 0)).toBeLessThanOrEqual(4000 + Math.max(...sizes));
    }
  });
  fc.assert(property, { seed: 1 });
});
