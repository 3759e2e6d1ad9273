import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { NotFoundError } from '../../src/base/errors.js';
import { loadConfig, loadPolicies } from '../../src/policy/index.js';
import { scratchFolder } from '../support/scratch.js';

export function writeFiles(files, folder = scratchFolder()) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content as string);
  }
  return folder;
}

/** Loads policies that are given as file contents, named `0.yaml`, `1.yaml` and so on. */
export async function policiesOf(contents, { config = '', folder = scratchFolder() } = {}) {
  const files = contents.map((content, index) => [`policies/${index}.yaml`, content]);
  writeFiles({ 'dredge.yaml': config, ...Object.fromEntries(files) }, folder);
  return loadPolicies(await loadConfig(join(folder, 'dredge.yaml')));
}

export const configOf = (content) => loadConfig(join(writeFiles({ 'dredge.yaml': content }), 'dredge.yaml'));

export const failureOf = (promise) =>
  promise.then(
    () => Promise.reject(new Error('It was accepted')),
    (error) => error,
  );

export const table = (details = {}) => ({
  name: 'lake.sales.orders',
  location: '/warehouse/orders',
  properties: {},
  settings: {},
  ...details,
});

/** A lake of names and their locations. A catalog that is given as an error fails with it. */
export function lakeOf(catalogs: Record<string, Record<string, string> | Error>) {
  const tablesOf = (catalog) => {
    if (catalogs[catalog] instanceof Error) throw catalogs[catalog];
    return catalogs[catalog] ?? {};
  };
  return {
    catalogNames: Object.keys(catalogs),
    async *listTables(catalog) {
      yield* Object.keys(tablesOf(catalog));
    },
    async loadTable(name) {
      const location = name.startsWith('/') ? name : tablesOf(name.split('.')[0])[name];
      if (!location) throw new NotFoundError(name);
      return table({ name, location });
    },
    async close() {},
  };
}
