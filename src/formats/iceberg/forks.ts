/** A table that was registered in a second catalog goes on there under the same UUID, in the same folder. */
import { DamagedError, NotFoundError } from '../../base/errors.js';
import type { JsonObject } from '../../base/json.js';
import { numberOf, objectsIn, textOf } from '../../base/json-values.js';
import { baseName } from '../../storage/location.js';
import { metadataFolder } from './locations.js';
import type { TableMetadata } from './metadata.js';
import { readMetadataFile } from './metadata-file.js';

const numberIn = (name: string): number => Number(/^v?(\d+)[-.].*metadata\.json(\.gz)?$/.exec(name)?.[1]);

const logOf = (json: JsonObject) =>
  objectsIn(json['metadata-log']).map((entry) => ({
    name: baseName(textOf(entry['metadata-file']) ?? ''),
    time: numberOf(entry['timestamp-ms']) ?? 0,
  }));

/** A failed commit can leave half a file, or remove its own. */
function nothingIfUnreadable(error: unknown): JsonObject {
  if (error instanceof NotFoundError || error instanceof DamagedError) return {};
  throw error;
}

/**
 * A metadata file that builds on one which this catalog never committed. A failed commit leaves no such file, since it
 * builds on a committed one. The table is loaded after the listing, so that a writer's newest commits count as its own.
 */
export async function findFork(
  metadata: TableMetadata,
  reload: () => Promise<TableMetadata>,
): Promise<string | undefined> {
  const { objects } = await metadata.storage.listFolder(metadataFolder(metadata));
  const { stored, storage, uuid } = await reload();
  if (stored.location === undefined) return undefined;
  const current = { name: baseName(stored.location), time: numberOf(stored.json['last-updated-ms']) ?? 0 };
  const log = logOf(stored.json);
  const known = new Set([...log, current].map(({ name }) => name));
  // Of what came before the log begins, there is no telling whether it was committed.
  const lowest = [...known].map(numberIn).reduce((least, one) => (one < least ? one : least), Infinity);
  const since = (log[0] ?? current).time;
  for (const { location } of objects) {
    const name = baseName(location);
    if (known.has(name) || !(numberIn(name) > lowest)) continue;
    const json = await readMetadataFile(storage, location).catch(nothingIfUnreadable);
    const base = logOf(json).at(-1);
    if (!base || textOf(json['table-uuid'])?.toLowerCase() !== uuid?.toLowerCase()) continue;
    if (!known.has(base.name) && numberIn(base.name) >= lowest && base.time > since) return location;
  }
  return undefined;
}
