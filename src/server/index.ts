/** The service: a scheduler, a worker and the HTTP API (`app.ts`) in one process. `client.ts` is how `run` talks to it. */
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { DredgeError, hasErrorCode, messageOf } from '../base/errors.js';
import type { TableReport } from '../maintenance/index.js';
import {
  awaitStateFolder,
  DEFAULT_INTERVALS,
  Maintainer,
  openBackend,
  Scheduler,
  type Intervals,
  type Parts,
  type StateLock,
} from '../scheduler/index.js';
import { createApp } from './app.js';
import { Runs } from './runs.js';

const HOST = '127.0.0.1';

export interface ServiceOptions {
  /** 0 takes any free port. */
  readonly port: number;
  readonly intervals?: Partial<Intervals>;
  /** Called after every pass, also one that found nothing to do. */
  readonly onPass?: (report: TableReport) => void;
  /** Gives up waiting for the state folder. */
  readonly signal?: AbortSignal;
}

export interface Service {
  readonly url: string;
  /** Drains: running groups finish and are committed. The caller then closes the lake and the engine. */
  stop(): Promise<void>;
}

async function listen(server: Server, port: number): Promise<string> {
  try {
    await once(server.listen(port, HOST), 'listening');
  } catch (error) {
    const reason = hasErrorCode(error, 'EADDRINUSE') ? 'it is in use. Choose another with --port.' : messageOf(error);
    throw new DredgeError(`Cannot listen on port ${port}: ${reason}`);
  }
  return `http://${HOST}:${(server.address() as AddressInfo).port}`;
}

async function serve(maintainer: Maintainer, lock: StateLock, options: ServiceOptions): Promise<Service> {
  const { parts, backend } = maintainer;
  const scheduler = new Scheduler(maintainer, { ...DEFAULT_INTERVALS, ...options.intervals }, options.onPass);
  const runs = new Runs(maintainer, options.onPass);
  let phase: 'starting' | 'stopping' | undefined = 'starting';
  const obstacle = () => {
    if (phase) return `The service is ${phase}`;
    return backend.isConnected() ? undefined : `The queue at ${backend.description} is unreachable`;
  };
  const server = createServer(createApp({ scheduler, runs, logger: parts.logger, obstacle }));
  const stop = async () => {
    phase = 'stopping';
    lock.announce(undefined);
    scheduler.stop();
    await maintainer.close();
    await runs.linger();
    server.close().closeAllConnections();
  };
  try {
    const url = await listen(server, options.port);
    await maintainer.work();
    scheduler.start();
    phase = undefined;
    lock.announce(url);
    parts.logger.info({ url, queue: backend.description }, 'serving');
    return { url, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

export async function startService(parts: Parts, options: ServiceOptions): Promise<Service> {
  const { config, logger } = parts;
  const claim = await awaitStateFolder(
    config.state,
    { command: 'serve', configFile: config.file },
    (message) => logger.warn(message),
    options.signal,
  );
  if (claim.kind === 'served') {
    throw new DredgeError(`dredge serve (pid ${claim.owner.pid}) is already using ${config.state}, at ${claim.url}`);
  }
  const { lock } = claim;
  try {
    const service = await serve(new Maintainer(parts, await openBackend(parts, lock.queueFolder)), lock, options);
    let stopping: Promise<void> | undefined;
    return { url: service.url, stop: () => (stopping ??= service.stop().finally(() => lock.release())) };
  } catch (error) {
    lock.release();
    throw error;
  }
}
