import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/** The path of something that `setup.sh` installed. A missing peer is a failure, never a skipped test. */
export function installed(path: string): string {
  const cache =
    process.env.DREDGE_PEERS_DIR ?? join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'dredge/peers');
  const full = resolve(cache, path);
  if (!existsSync(full)) throw new Error(`${full} is missing: run test/interop/peers/setup.sh`);
  return full;
}
