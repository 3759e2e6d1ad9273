import { realpath } from 'node:fs/promises';
import { canonicalLocation, parseLocation } from '../storage/location.js';

/** One spelling for a location, with the symbolic links of an existing local path resolved. For comparing only. */
export async function realLocation(location: string): Promise<string> {
  const canonical = canonicalLocation(location);
  const isAbsolutePath = parseLocation(location).kind === 'local' && canonical.startsWith('/');
  return isAbsolutePath ? realpath(canonical).catch(() => canonical) : canonical;
}
