/** A Delta table's folder can hold an Iceberg table over the same data files, as UniForm and XTable leave it. */
import { DamagedError, NotFoundError } from '../base/errors.js';
import { openIcebergTable } from '../formats/iceberg/index.js';
import { readTableUuid } from '../formats/iceberg/metadata-file.js';
import { baseName, joinLocation } from '../storage/location.js';
import type { Table } from '../table/table.js';
import { metadataFileStore } from './iceberg/file-system-store.js';
import { isMetadataFile } from './iceberg/metadata-files.js';

export interface OtherViews {
  /** Their metadata files, which are then no sign of a stranger. */
  readonly locations: ReadonlySet<string>;
  /** Throws rather than leave one out. */
  referencedFiles(): AsyncIterable<string>;
}

const numberOf = (location: string): number => Number(/^v?(\d+)[-.]/.exec(baseName(location))?.[1] ?? NaN);

/** True for an Iceberg metadata file that gives another UUID. */
export async function describesAnotherTable(
  { storage, uuid }: Pick<Table, 'storage' | 'uuid'>,
  location: string,
): Promise<boolean> {
  if (!isMetadataFile(location)) return false;
  return ((await readTableUuid(storage, location)) ?? uuid).toLowerCase() !== uuid.toLowerCase();
}

/**
 * No catalog is at hand to say which metadata file is current. It has the highest number, or the one before if the
 * last commit failed, so all of those count. Files without a number cannot be placed, and are not vouched for.
 */
export async function otherViews({ format, location, storage }: Table): Promise<OtherViews> {
  const listing = format === 'delta' ? await storage.listFolder(joinLocation(location, 'metadata')) : undefined;
  const files = (listing?.objects ?? [])
    .map((object) => object.location)
    .filter((file) => isMetadataFile(file) && !Number.isNaN(numberOf(file)))
    .sort((a, b) => numberOf(b) - numberOf(a));
  const open = (file: string) => openIcebergTable({ name: file, store: metadataFileStore(file, storage) });
  const [newest] = files;
  const view = newest === undefined ? undefined : await open(newest);
  const own: string[] = [];
  for (const file of files) if (view && !(await describesAnotherTable(view, file))) own.push(file);
  const highest = numberOf(newest ?? '');
  return {
    locations: new Set(own),
    async *referencedFiles() {
      for (const file of own.filter((one) => numberOf(one) >= highest - 1)) {
        try {
          yield* (await open(file)).referencedFiles();
        } catch (error) {
          // An expiry that did land has deleted manifests of the file before it.
          const isGone = error instanceof NotFoundError || error instanceof DamagedError;
          if (!isGone || numberOf(file) === highest) throw error;
        }
      }
    },
  };
}
