/**
 * Object stores behind one interface. `local.ts` is the disk and `s3/` is S3 and its look-alikes; this file sends each
 * location to the right one.
 */
import { groupBy } from '../base/collections.js';
import { RefusalError, messageOf } from '../base/errors.js';
import { LocalStorage } from './local.js';
import { schemeOf } from './location.js';
import type { Properties, PropertySource } from './properties.js';
import type { DeleteFailure, Storage, StoredObject } from './storage.js';

const local = new LocalStorage();

/** Takes Iceberg's `s3.*` and `client.*` properties, or a source of them where they vary by location or expire. */
export function openStorage(properties: Properties | PropertySource = {}): Storage {
  const source = typeof properties === 'function' ? properties : () => Promise.resolve(properties);
  let s3: Promise<Storage> | undefined;

  async function storeOf(location: string): Promise<Storage> {
    const scheme = schemeOf(location);
    if (scheme === 'file') return local;
    if (scheme === 's3') return (s3 ??= import('./s3/storage.js').then(({ S3Storage }) => new S3Storage(source)));
    throw new RefusalError(`${scheme}:// storage is not supported, only local disks and S3: ${location}`);
  }

  async function* listRemote(folder: string): AsyncGenerator<StoredObject> {
    yield* (await storeOf(folder)).list(folder);
  }

  async function deleteFromOneStore(locations: readonly string[]): Promise<DeleteFailure[]> {
    try {
      return await (await storeOf(locations[0] ?? '')).delete(locations);
    } catch (error) {
      return locations.map((location) => ({ location, reason: messageOf(error) }));
    }
  }

  return {
    read: async (location, range) => (await storeOf(location)).read(location, range),
    stat: async (location) => (await storeOf(location)).stat(location),
    list: (folder) => (schemeOf(folder) === 'file' ? local.list(folder) : listRemote(folder)),
    listLocations: (folder) => (schemeOf(folder) === 'file' ? local.listLocations(folder) : undefined),
    listFolder: async (folder) => (await storeOf(folder)).listFolder(folder),
    write: async (location, bytes) => (await storeOf(location)).write(location, bytes),
    createIfAbsent: async (location, bytes) => (await storeOf(location)).createIfAbsent(location, bytes),
    honoursCreateIfAbsent: async (folder) => (await storeOf(folder)).honoursCreateIfAbsent(folder),
    localPath: (location) => (schemeOf(location) === 'file' ? local.localPath(location) : undefined),
    download: async (location, path, sizeBytes) => (await storeOf(location)).download(location, path, sizeBytes),
    upload: async (path, location) => (await storeOf(location)).upload(path, location),
    async move(from, to) {
      if (schemeOf(from) !== schemeOf(to)) throw new RefusalError(`Cannot move ${from} to another store: ${to}`);
      return (await storeOf(from)).move(from, to);
    },
    delete: async (locations) =>
      (await Promise.all([...groupBy(locations, schemeOf).values()].map(deleteFromOneStore))).flat(),
    keepsVersions: async (folder) => (await (await storeOf(folder)).keepsVersions?.(folder)) ?? false,
    now: async (folder) => (await storeOf(folder)).now(folder),
  };
}
