import { readFile } from 'node:fs/promises';
import type { TestProject } from 'vitest/node';
import { startPeers, type Addresses } from './start.js';

declare module 'vitest' {
  interface ProvidedContext {
    peers: Addresses;
  }
}

/** Starts the peers once for the whole suite, or borrows those of a running `serve.ts`. */
export default async function setup(project: TestProject) {
  // Test workers inherit this, and so does every process that they spawn.
  process.env.AWS_EC2_METADATA_DISABLED = 'true';

  const file = process.env.DREDGE_PEERS_FILE;
  if (file) {
    const text = await readFile(file, 'utf8').catch((cause: unknown) => {
      throw new Error(`Cannot read DREDGE_PEERS_FILE (${file}): is test/interop/peers/serve.ts running?`, { cause });
    });
    project.provide('peers', JSON.parse(text) as Addresses);
    return undefined;
  }
  const { addresses, stop } = await startPeers();
  project.provide('peers', addresses);
  return stop;
}
