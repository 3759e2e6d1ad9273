import { placeOf } from '../../policy/addresses.js';
import { canonicalLocation, joinLocation, relativeLocation } from '../../storage/location.js';
import type { Storage, StoredObject } from '../../storage/storage.js';
import { WORK_FOLDER } from '../../table/table.js';
import { encodings } from './spellings.js';

/** Whether `canonicalLocation` might change it: for a doubled slash, `.` or `..`. */
const UNTIDY = /\/[./]/;
const isTidy = (path: string): boolean => /^[^./]/.test(path) && !path.endsWith('/') && !UNTIDY.test(path);

/** A slice of a string keeps all of that string alive. */
const detached = (text: string): string => Buffer.from(text).toString();

/** The objects under one folder, at about 150 bytes each: a path and three numbers, and no object. */
export class Listing {
  bytes = 0;
  readonly #prefix: string;
  readonly #plainPrefix: string;
  readonly #place: string;
  /** By canonical path below the folder. */
  readonly #indexes = new Map<string, number>();
  readonly #sizes: number[] = [];
  readonly #times: number[] = [];
  readonly #isReferenced: boolean[] = [];
  /** The few keys that are not spelled canonically. */
  readonly #spelled = new Map<number, string>();

  private constructor(readonly folder: string) {
    this.#prefix = joinLocation(folder, '');
    this.#plainPrefix = `${canonicalLocation(folder)}/`;
    this.#place = placeOf(folder);
  }

  static async read(storage: Storage, folder: string): Promise<Listing> {
    const listing = new Listing(folder);
    for await (const object of storage.list(folder)) listing.#add(object);
    return listing;
  }

  pathOf(location: string): string | undefined {
    const prefix = location.startsWith(this.#prefix) ? this.#prefix : this.#plainPrefix;
    const path = location.startsWith(prefix) ? location.slice(prefix.length) : '';
    return isTidy(path) ? path : relativeLocation(this.folder, location);
  }

  /** Notes that the table names this location. False if it is not listed. */
  mark(location: string): boolean {
    return this.#markPath(this.pathOf(location));
  }

  /** For a location that `mark` did not find: it may be encoded otherwise, or lead here through symbolic links. */
  markOtherSpellings(location: string): boolean {
    const found = encodings(location).filter(
      (spelling) => this.mark(spelling) || this.#markPath(relativeLocation(this.#place, placeOf(spelling))),
    );
    return found.length > 0;
  }

  *unreferenced(): Generator<readonly [path: string, object: StoredObject]> {
    for (const [path, index] of this.#indexes) {
      if (this.#isReferenced[index]) continue;
      const [sizeBytes, time] = [this.#sizes[index] as number, this.#times[index] as number];
      const location = this.#spelled.get(index) ?? this.#prefix + path;
      yield [path, { location, sizeBytes, modifiedAt: Number.isNaN(time) ? undefined : time }];
    }
  }

  #markPath(path: string | undefined): boolean {
    const index = path === undefined ? undefined : this.#indexes.get(path);
    if (index !== undefined) this.#isReferenced[index] = true;
    return index !== undefined;
  }

  #add({ location, sizeBytes, modifiedAt = NaN }: StoredObject): void {
    const path = this.pathOf(location);
    const isFolderMarker = location.endsWith('/') || location.endsWith('_$folder$');
    if (path === undefined || isFolderMarker || path.startsWith(`${WORK_FOLDER}/`)) return;
    const index = this.#sizes.push(sizeBytes) - 1;
    this.#times.push(modifiedAt);
    this.#isReferenced.push(false);
    this.#indexes.set(detached(path), index);
    if (location.length !== this.#prefix.length + path.length) this.#spelled.set(index, location);
    this.bytes += sizeBytes;
  }
}
