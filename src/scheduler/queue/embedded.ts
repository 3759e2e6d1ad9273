import type { PGlite } from '@electric-sql/pglite';
import { createPostgresBackend, withBackend } from 'bullmq';
import { EventEmitter } from 'node:events';
import { existsSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import type { Logger } from 'pino';
import { messageOf } from '../../base/errors.js';
import { DAY, MINUTE } from '../../base/units.js';
import type { QueueBackend } from './backend.js';
import { openDatabase, queryable } from './database.js';
import { unpackSeed } from './seed.js';

const VACUUM_EVERY_MS = 5 * MINUTE;

/** PGlite opens a half-made folder without complaint, so only a whole one gets the real name. */
async function create(folder: string): Promise<void> {
  const unfinished = `${folder}.new`;
  await rm(unfinished, { recursive: true, force: true });
  if (!unpackSeed(unfinished)) await (await openDatabase(unfinished)).close();
  await rename(unfinished, folder);
}

/**
 * Jobs that an earlier process left are dropped: nobody waits for them, their locks would take time to lapse, and the
 * next pass plans the same work from the table and today's policy.
 */
async function openEmpty(folder: string): Promise<PGlite> {
  if (!existsSync(folder)) await create(folder);
  const database = await openDatabase(folder);
  try {
    await database.exec('TRUNCATE job, job_log, job_dependency, dedup, dedup_next, event');
    return database;
  } catch (error) {
    await database.close();
    throw error;
  }
}

/** PGlite does not sync its files, so a power cut can ruin them. They hold nothing that the tables do not. */
async function openOrRebuild(folder: string, logger: Logger): Promise<PGlite> {
  try {
    return await openEmpty(folder);
  } catch (error) {
    logger.warn({ folder, reason: messageOf(error) }, 'the embedded queue does not open; starting a new one');
    await rm(`${folder}.old`, { recursive: true, force: true });
    if (existsSync(folder)) await rename(folder, `${folder}.old`);
    await rm(`${folder}.old`, { recursive: true, force: true });
    return openEmpty(folder);
  }
}

/** As much of a `pg.Pool` as BullMQ uses, over the one session. */
function poolOver(database: PGlite): unknown {
  const session = queryable(database);
  const clients = new Set<EventEmitter>();
  database.onNotification((channel, payload) => {
    for (const client of clients) client.emit('notification', { channel, payload });
  });
  const connect = () => {
    const client: EventEmitter = Object.assign(new EventEmitter(), session, { release: () => clients.delete(client) });
    clients.add(client);
    return Promise.resolve(client);
  };
  return Object.assign(new EventEmitter().setMaxListeners(0), session, { connect, end: () => Promise.resolve() });
}

/** The caller must hold the state folder's lock: PGlite has none, and two processes would lose each other's writes. */
export async function openEmbeddedQueue(folder: string, logger: Logger): Promise<QueueBackend> {
  const database = await openOrRebuild(folder, logger);
  // In single-user mode nothing vacuums or checkpoints by itself. Nobody reads the events.
  const vacuum = async () => {
    for (const statement of ['TRUNCATE event', 'VACUUM', 'CHECKPOINT']) await database.exec(statement);
  };
  let vacuuming = Promise.resolve();
  const timer = setInterval(() => {
    vacuuming = vacuum().catch((error) => logger.warn({ reason: messageOf(error) }, 'cannot vacuum the queue'));
  }, VACUUM_EVERY_MS).unref();
  return {
    description: 'embedded',
    classes: withBackend(createPostgresBackend) as QueueBackend['classes'],
    options: { connection: poolOver(database) },
    lockMs: DAY, // There is no other process to take a job over, so a busy or suspended one must not lose it.
    isConnected: () => !database.closed,
    async close() {
      clearInterval(timer);
      await vacuuming;
      await database.close();
    },
  };
}
