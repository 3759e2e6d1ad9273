import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { chown, readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { freePort, launch, scratchFolder, type Stoppable } from './process.js';

const run = promisify(execFile);
const DEBIAN_HOME = '/usr/lib/postgresql';

async function newestBin(): Promise<string> {
  const versions = await readdir(DEBIAN_HOME).catch(() => []);
  if (versions.length === 0) throw new Error('PostgreSQL is missing: run test/interop/peers/setup.sh');
  return join(DEBIAN_HOME, String(Math.max(...versions.map(Number))), 'bin');
}

/** PostgreSQL refuses to run as root. */
async function serverUser() {
  if (process.getuid?.() !== 0) return undefined;
  const id = async (flag: string) => Number((await run('id', [flag, 'postgres'])).stdout);
  return { uid: await id('-u'), gid: await id('-g') };
}

/** The URL is a superuser's, so a test can create a database of its own. */
export async function startPostgres(): Promise<Stoppable & { readonly url: string }> {
  const [bin, user, port] = await Promise.all([newestBin(), serverUser(), freePort()]);
  const folder = await scratchFolder('postgres');
  const password = randomUUID();
  await writeFile(join(folder, 'password'), password, { mode: 0o644 });
  if (user) await chown(folder, user.uid, user.gid);
  await run(
    join(bin, 'initdb'),
    [
      '-D',
      'data',
      '-U',
      'dredge',
      '--pwfile=password',
      '--auth=scram-sha-256',
      '-E',
      'UTF8',
      '--no-locale',
      '--no-sync',
    ],
    { cwd: folder, ...user },
  );
  const { stop } = await launch({
    folder,
    command: join(bin, 'postgres'),
    args: ['-D', 'data', '-h', '127.0.0.1', '-p', String(port), '-k', '', '-F', '-N', '300'],
    ...(user && { user }),
    stopSignal: 'SIGINT', // SIGTERM would wait for every client to leave.
    ready: () =>
      run(join(bin, 'pg_isready'), ['-h', '127.0.0.1', '-p', String(port), '-U', 'dredge', '-d', 'postgres']),
  });
  return { url: `postgresql://dredge:${password}@127.0.0.1:${port}/postgres`, stop };
}
