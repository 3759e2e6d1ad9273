import { accepts, freePort, launch, scratchFolder, type Stoppable } from './process.js';

export async function startRedis(): Promise<Stoppable & { readonly url: string }> {
  const port = await freePort();
  const { stop } = await launch({
    folder: await scratchFolder('redis'),
    command: 'redis-server',
    args: ['--bind', '127.0.0.1', '--port', String(port), '--save', '', '--databases', '1024'],
    ready: () => accepts(port),
  });
  return { url: `redis://127.0.0.1:${port}`, stop };
}
