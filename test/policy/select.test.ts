import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { matchesGlob } from '../../src/policy/addresses.js';
import { selectTables } from '../../src/policy/index.js';
import { scratchFolder } from '../support/scratch.js';
import { lakeOf, policiesOf } from './support.js';

const lake = lakeOf({
  a: { 'a.x.one': '/a/1', 'a.x.tmp_two': '/a/2', 'a.y.z.three': '/a/3' },
  down: new Error('connection refused'),
});

test('a star crosses dots, and catalogs that no pattern names are not asked', async () => {
  const policies = await policiesOf(['{ tables: ["a.*", a.x.one], exclude: "*.tmp_*" }']);
  expect(await selectTables(policies, lake)).toEqual({
    tables: ['a.x.one', 'a.y.z.three'],
    unreachable: [],
    unmatched: [],
  });
});

test('an unreachable catalog does not hide the others, and its patterns are not called unmatched', async () => {
  expect(await selectTables(await policiesOf(['tables: ["*.one", "down.*"]']), lake)).toEqual({
    tables: ['a.x.one'],
    unreachable: [{ catalog: 'down', reason: 'connection refused' }],
    unmatched: [],
  });
});

test('reports each pattern that matches nothing, with its line', async () => {
  const { unmatched } = await selectTables(await policiesOf(['tables:\n- a.x.*\n- a.q.*\n- a.x.gone\n- typo.*']), lake);
  expect(unmatched.map(({ pattern, source }) => `${pattern} ${source.at(-1)}`)).toEqual([
    'a.q.* 3',
    'a.x.gone 4',
    'typo.* 5',
  ]);
});

test('a table that is named both by path and in its catalog is selected once', async () => {
  const config = 'catalogs: { a: { type: path, warehouse: /a } }';
  const policies = await policiesOf(['tables: ["a.x.one", /a/x/one, /a/1, /b/t, /b/t/]'], { config });
  expect((await selectTables(policies, lake)).tables).toEqual(['/b/t', 'a.x.one']);
});

test('a relative path starts at the policy file, or else at the config file', async () => {
  const folder = scratchFolder();
  for (const name of ['one', 'two']) mkdirSync(join(folder, name));
  const policies = await policiesOf(['tables: [../one, ./two]'], { folder });
  expect((await selectTables(policies, lake)).tables).toEqual([join(folder, 'one'), join(folder, 'two')]);
});

test('tables that are asked for are taken as typed, and globs among them are expanded', async () => {
  const { tables } = await selectTables(await policiesOf([]), lake, ['./t', 'a.y.*', 'a.y.z.three']);
  expect(tables).toEqual(['./t', 'a.y.z.three']);
});

test('a glob matches as its regular expression would', () => {
  const words = (...letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 6 });
  const property = fc.property(words('a', '.', '*'), words('a', '.'), (glob, name) => {
    return matchesGlob(glob, name) === new RegExp(`^${glob.replaceAll('.', '\\.').replaceAll('*', '.*')}$`).test(name);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
