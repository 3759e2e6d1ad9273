/**
 * Keeps the peers warm between test runs, until it is interrupted:
 *
 *   export DREDGE_PEERS_FILE=/tmp/peers.json
 *   npx tsx test/interop/peers/serve.ts &
 *   npx vitest run --project interop
 */
import { existsSync } from 'node:fs';
import { rename, rm, writeFile } from 'node:fs/promises';
import { startPeers } from './start.js';

const file = process.env.DREDGE_PEERS_FILE;
if (!file) throw new Error('Set DREDGE_PEERS_FILE to where the addresses should be written');
if (existsSync(file)) throw new Error(`${file} exists: use those peers, or remove it if they are gone`);

const interrupted = new Promise((resolve) => {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, resolve);
});
const { addresses, stop } = await startPeers();
try {
  // Renamed into place, so that whoever waits for the file never reads half of it.
  await writeFile(`${file}.tmp`, JSON.stringify({ pid: process.pid, ...addresses }, null, 2), { mode: 0o600 });
  await rename(`${file}.tmp`, file);
  console.log(`Peers are listed in ${file}. Stop them with: kill ${process.pid}`);
  await interrupted;
} finally {
  await rm(file, { force: true });
  await stop();
}
