/** S3 and compatible stores. This folder is loaded only when an S3 location is first used. */
import { collect } from '../../base/concurrency.js';
import { DredgeError, NotFoundError } from '../../base/errors.js';
import { CreateProbes } from '../probe.js';
import type { PropertySource } from '../properties.js';
import type { ByteRange, DeleteFailure, FolderListing, Storage, StoredObject } from '../storage.js';
import { deleteObjects } from './deletes.js';
import { download, get, head, keepsVersions, listPages, readRange, storeTime, type Head } from './reads.js';
import { Requests, objectAt } from './requests.js';
import { copy, put, putIfAbsent, upload } from './writes.js';

export class S3Storage implements Storage {
  private readonly requests: Requests;
  private readonly probes = new CreateProbes();
  private readonly knownBuckets = new Set<string>();

  constructor(source: PropertySource) {
    this.requests = new Requests(source);
  }

  async read(location: string, range?: ByteRange): Promise<Buffer> {
    return range ? readRange(this.requests, location, range) : (await get(this.requests, location)).bytes;
  }

  async stat(location: string): Promise<StoredObject | undefined> {
    const found = await this.head(location);
    return found && { location, sizeBytes: found.sizeBytes, modifiedAt: found.modifiedAt };
  }

  async *list(folder: string): AsyncGenerator<StoredObject> {
    for await (const page of listPages(this.requests, folder)) yield* page.objects;
  }

  async listFolder(folder: string): Promise<FolderListing> {
    const pages = await collect(listPages(this.requests, folder, '/'));
    return {
      objects: pages.flatMap((page) => page.objects),
      folders: [...new Set(pages.flatMap((page) => page.folders))],
    };
  }

  write(location: string, bytes: Uint8Array): Promise<void> {
    return put(this.requests, location, bytes);
  }

  createIfAbsent(location: string, bytes: Uint8Array): Promise<'created' | 'exists'> {
    return putIfAbsent(this.requests, location, bytes);
  }

  async honoursCreateIfAbsent(folder: string): Promise<boolean> {
    await this.requests.settings(folder); // A refused setting is not a verdict on the store.
    return this.probes.verdict(objectAt(folder).Bucket, this, folder);
  }

  localPath(): undefined {
    return undefined;
  }

  download(location: string, localPath: string): Promise<void> {
    return download(this.requests, location, localPath);
  }

  upload(localPath: string, location: string): Promise<void> {
    return upload(this.requests, localPath, location);
  }

  async move(from: string, to: string): Promise<'moved' | 'exists'> {
    const [source, taken] = await Promise.all([this.head(from), this.head(to)]);
    if (!source) throw new NotFoundError(`${from} does not exist`);
    if (taken || (await copy(this.requests, source, to)) === 'exists') return 'exists';
    if ((await this.head(to))?.sizeBytes !== source.sizeBytes) {
      throw new DredgeError(`Cannot move ${from}: its copy at ${to} is not whole`);
    }
    const [failure] = await this.delete([from]);
    if (failure) throw new DredgeError(`${from} was copied to ${to}, but not removed: ${failure.reason}`);
    return 'moved';
  }

  delete(locations: readonly string[]): Promise<DeleteFailure[]> {
    return deleteObjects(this.requests, locations);
  }

  keepsVersions(folder: string): Promise<boolean> {
    return keepsVersions(this.requests, folder);
  }

  now(folder: string): Promise<number> {
    return storeTime(this.requests, folder);
  }

  private async head(location: string): Promise<Head | undefined> {
    const { Bucket, Key } = objectAt(location);
    if (Key === '') return undefined;
    const found = await head(this.requests, location);
    if (!found && !this.knownBuckets.has(Bucket)) {
      // Only a GET says whether it is the key or the bucket that is missing.
      await get(this.requests, location, { offset: 0, length: 1 }).catch((error: unknown) => {
        if (!(error instanceof NotFoundError)) throw error;
      });
    }
    this.knownBuckets.add(Bucket);
    return found;
  }
}
