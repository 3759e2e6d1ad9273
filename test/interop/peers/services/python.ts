import { access, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { PeerAddress } from '../clients/python.js';
import { installed } from './installed.js';
import { launch, scratchFolder, type Stoppable } from './process.js';

const SERVER = fileURLToPath(new URL('../python/server.py', import.meta.url));

/** Serves the names of one module in `python/` to scenario code. */
export async function startPython(
  module: 'spark_peer' | 'native_peer',
  settings: object,
  env: NodeJS.ProcessEnv = {},
): Promise<Stoppable & { readonly address: PeerAddress }> {
  const python = installed('venv/bin/python');
  const folder = await scratchFolder(module);
  // The server runs any code that it is sent, so it listens in a private folder and not on a port.
  const socket = join(folder, 'socket');
  await writeFile(join(folder, 'settings.json'), JSON.stringify(settings));
  const { stop, log } = await launch({
    folder,
    command: python,
    args: ['-B', '-u', SERVER, module, socket, 'settings.json'],
    env: { PYSPARK_PYTHON: python, ...env },
    ready: () => access(socket),
  });
  return { address: { socket, log }, stop };
}
