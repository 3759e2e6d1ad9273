import { createRedisBackend, withBackend } from 'bullmq';
import { Redis } from 'ioredis';
import { DredgeError, messageOf, UsageError } from '../../base/errors.js';
import { SECOND } from '../../base/units.js';
import type { QueueBackend } from './backend.js';

const CONNECT_MS = 5 * SECOND;

function withoutSecrets(url: string): string {
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  if (!parsed?.host || !['redis:', 'rediss:'].includes(parsed.protocol)) {
    throw new UsageError('queue: expected redis://host:port or rediss://host:port, with any password URL-encoded');
  }
  return `${parsed.protocol}//${parsed.host}`;
}

/** Once connected, a client waits out any outage. At the start, silence is far more likely a wrong address. */
async function connectOnce(client: Redis): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const failure = new Promise<never>((_, reject) => {
    client.on('error', reject); // Stays attached: later errors reach the log through the queues.
    timer = setTimeout(() => reject(new Error(`no answer in ${CONNECT_MS / SECOND} s`)), CONNECT_MS);
  });
  try {
    await Promise.race([failure, client.connect().then(() => client.ping())]);
  } finally {
    clearTimeout(timer);
  }
}

export async function openRedisQueue(url: string): Promise<QueueBackend> {
  const description = withoutSecrets(url);
  const client = new Redis(url, { lazyConnect: true, maxRetriesPerRequest: null, disconnectTimeout: 100 });
  try {
    await connectOnce(client);
  } catch (error) {
    client.disconnect();
    // No `cause`: a failed AUTH carries its arguments.
    const reason = messageOf(error instanceof AggregateError ? error.errors[0] : error);
    throw new DredgeError(`Cannot use the queue at ${description}: ${reason}`);
  }
  return {
    description,
    classes: withBackend(createRedisBackend) as QueueBackend['classes'],
    options: { connection: client, prefix: 'dredge' },
    lockMs: 20 * SECOND,
    isConnected: () => client.status === 'ready',
    close: () => Promise.resolve(client.disconnect()),
  };
}
