import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { openStorage } from '../../src/storage/index.js';

/**
 * Serves a table that was written elsewhere from a local folder, whatever scheme and prefix its metadata records. A
 * location maps to its longest tail that exists in the folder; a new file goes to `metadata/` or `data/`.
 */
export function relocatedStorage(folder) {
  const local = openStorage();
  const relocate = (location) => {
    const names = location.split('/').filter((name) => name !== '..');
    const tails = names.map((_, index) => join(folder, ...names.slice(index)));
    const start = names.findLastIndex((name) => name === 'metadata' || name === 'data');
    return tails.find(existsSync) ?? tails.at(start);
  };
  const byLocation = ['read', 'stat', 'write', 'createIfAbsent', 'localPath', 'download'];
  return Object.fromEntries(
    byLocation.map((method) => [method, (location, ...rest) => local[method](relocate(location), ...rest)]),
  );
}
