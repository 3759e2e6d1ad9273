import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { NotFoundError } from '../../src/base/errors.js';
import { canonicalLocation } from '../../src/storage/location.js';

/** Every file under a folder, by location. Copy the map to copy the table. */
export function objectsUnder(folder) {
  const paths = readdirSync(folder, { recursive: true }).map((path) => join(folder, path));
  const files = paths.filter((path) => statSync(path).isFile());
  return new Map(files.map((path) => [path, { bytes: readFileSync(path), modifiedAt: statSync(path).mtimeMs }]));
}

/** A store over such a map, for tests that need hundreds of copies of a table. */
export function memoryStorage(objects) {
  const find = (location) => objects.get(canonicalLocation(location));
  const get = (location) => {
    if (!find(location)) throw new NotFoundError(`${location} does not exist`);
    return find(location).bytes;
  };
  const put = (location, bytes) =>
    void objects.set(canonicalLocation(location), { bytes: Buffer.from(bytes), modifiedAt: Date.now() });
  const describe = (location) => ({ location, sizeBytes: get(location).length, modifiedAt: find(location).modifiedAt });
  const below = (folder) => {
    const prefix = `${canonicalLocation(folder)}/`;
    return [...objects.keys()].filter((key) => key.startsWith(prefix)).map((key) => key.slice(prefix.length));
  };
  return {
    read: async (location, range) => get(location).subarray(range?.offset, range && range.offset + range.length),
    stat: async (location) => find(location) && describe(location),
    async *list(folder) {
      yield* below(folder).map((path) => describe(`${folder}/${path}`));
    },
    async listFolder(folder) {
      const entries = [...new Set(below(folder).map((path) => `${folder}/${path.split('/')[0]}`))];
      return { objects: entries.filter(find).map(describe), folders: entries.filter((entry) => !find(entry)) };
    },
    write: async (location, bytes) => put(location, bytes),
    createIfAbsent: async (location, bytes) => (find(location) ? 'exists' : (put(location, bytes), 'created')),
    honoursCreateIfAbsent: async () => true,
    localPath: () => undefined,
    download: async (location, path) => writeFileSync(path, get(location)),
    upload: async (path, location) => put(location, readFileSync(path)),
    async move(from, to) {
      const bytes = get(from);
      if (find(to)) return 'exists';
      put(to, bytes);
      objects.delete(canonicalLocation(from));
      return 'moved';
    },
    delete: async (locations) => (locations.forEach((location) => objects.delete(canonicalLocation(location))), []),
    now: async () => Date.now(),
  };
}
