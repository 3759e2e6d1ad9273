import { constants, gunzipSync, gzipSync } from 'node:zlib';
import { DamagedError, messageOf } from '../../base/errors.js';
import { isJsonObject, parseExactJson, stringifyExactJson, type JsonObject } from '../../base/json.js';
import type { Storage } from '../../storage/storage.js';
import { textsOf } from './json-values.js';

const isGzip = (bytes: Buffer): boolean => bytes[0] === 0x1f && bytes[1] === 0x8b;

/** Gzip is told by content, since writers disagree on where `.gz` goes in the name. */
export async function readMetadataFile(storage: Storage, location: string): Promise<JsonObject> {
  const bytes = await storage.read(location);
  try {
    const json = parseExactJson((isGzip(bytes) ? gunzipSync(bytes) : bytes).toString('utf8'));
    if (!isJsonObject(json) || json['format-version'] === undefined) throw new Error('it has no format-version');
    return json;
  } catch (cause) {
    throw new DamagedError(`${location} is not readable Iceberg metadata: ${messageOf(cause)}`, { cause });
  }
}

/** The file's content, and how its name must end: `.metadata.json` or `.gz.metadata.json`. */
export function encodeMetadataFile(json: JsonObject): { bytes: Buffer; extension: string } {
  const bytes = Buffer.from(stringifyExactJson(json));
  return textsOf(json.properties)['write.metadata.compression-codec']?.toLowerCase() === 'gzip'
    ? { bytes: gzipSync(bytes), extension: '.gz.metadata.json' }
    : { bytes, extension: '.metadata.json' };
}

/** Without parsing the file, of which a table may have thousands, and also from one that was left half written. */
export async function readTableUuid(storage: Storage, location: string): Promise<string | undefined> {
  const bytes = await storage.read(location);
  try {
    const text = isGzip(bytes) ? gunzipSync(bytes, { finishFlush: constants.Z_SYNC_FLUSH }) : bytes;
    const at = text.indexOf('"table-uuid"');
    return at < 0 ? undefined : /^"table-uuid"\s*:\s*"([^"]+)"/.exec(text.toString('utf8', at, at + 200))?.[1];
  } catch (cause) {
    throw new DamagedError(`${location} is not readable Iceberg metadata: ${messageOf(cause)}`, { cause });
  }
}
