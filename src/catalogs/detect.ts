import { stat } from 'node:fs/promises';
import { baseName, joinLocation } from '../storage/location.js';
import type { FolderListing, Storage } from '../storage/storage.js';
import { VERSION_HINT } from './iceberg/file-system-store.js';
import { isMetadataFile } from './iceberg/metadata-files.js';

export type Format = 'delta' | 'iceberg';

export const isLocalFolder = (path: string): Promise<boolean> =>
  stat(path).then(
    (stats) => stats.isDirectory(),
    () => false,
  );

async function folderExists(storage: Storage, folder: string): Promise<boolean> {
  const path = storage.localPath(folder);
  if (path !== undefined && (await isLocalFolder(path))) return true;
  // Unlike the check above, a listing throws when it is not allowed to look.
  for await (const { location } of storage.list(folder)) if (location) return true;
  return false;
}

/** Never lists the folder itself, which may hold a million data files. */
export async function detectFormat(storage: Storage, folder: string): Promise<Format | undefined> {
  // First, because UniForm derives Iceberg metadata from the Delta log.
  if (await folderExists(storage, joinLocation(folder, '_delta_log'))) return 'delta';
  const metadata = joinLocation(folder, 'metadata');
  if (await storage.stat(joinLocation(metadata, VERSION_HINT))) return 'iceberg';
  const { objects } = await storage.listFolder(metadata);
  return objects.some(({ location }) => isMetadataFile(location)) ? 'iceberg' : undefined;
}

export function unsupportedFormat({ folders }: FolderListing): string | undefined {
  const names = folders.map(baseName);
  if (names.includes('.hoodie')) return 'Hudi';
  return names.some((name) => /^(base_\d{7,}|(delete_)?delta_\d{7,}_\d{7,})(_|$)/.test(name)) ? 'Hive ACID' : undefined;
}
