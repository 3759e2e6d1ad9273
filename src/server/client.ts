import { setTimeout as sleep } from 'node:timers/promises';
import { DredgeError, messageOf, UsageError } from '../base/errors.js';
import { MINUTE } from '../base/units.js';
import type { TableReport } from '../maintenance/index.js';
import type { RunProgress } from '../scheduler/index.js';
import type { RunRequest, RunStatus } from './runs.js';

const POLL_MS = 200;
/** Submitting lists the catalogs, which can be slow. */
const ANSWER_MS = 5 * MINUTE;

function originOf(server: string): string {
  const url = URL.canParse(server) ? new URL(server) : undefined;
  if (url && ['http:', 'https:'].includes(url.protocol)) return url.origin;
  throw new UsageError('--server: expected a URL such as http://127.0.0.1:7420');
}

async function request(origin: string, path: string, init: RequestInit = {}): Promise<RunStatus> {
  const signal = AbortSignal.timeout(ANSWER_MS);
  const response = await fetch(origin + path, { ...init, signal, redirect: 'error' }).catch((error: Error) => {
    throw new DredgeError(`No answer from dredge serve at ${origin}: ${messageOf(error.cause ?? error)}`);
  });
  const body = (await response.json().catch(() => undefined)) as (Partial<RunStatus> & { error?: unknown }) | undefined;
  if (response.ok && body?.id && body.progress) return body as RunStatus;
  if (typeof body?.error !== 'string') {
    throw new DredgeError(`${origin} does not answer as dredge serve does (HTTP ${response.status})`);
  }
  throw response.status === 400 ? new UsageError(body.error) : new DredgeError(`${origin}: ${body.error}`);
}

/** Submits a run to a live service, and waits for its reports. */
export async function runOnServer(
  server: string,
  body: RunRequest,
  onProgress?: (progress: RunProgress) => void,
): Promise<readonly TableReport[]> {
  const origin = originOf(server);
  const headers = { 'Content-Type': 'application/json' };
  let run = await request(origin, '/api/v1/runs', { method: 'POST', headers, body: JSON.stringify(body) });
  while (run.status === 'running') {
    onProgress?.(run.progress);
    await sleep(POLL_MS);
    run = await request(origin, `/api/v1/runs/${encodeURIComponent(run.id)}`);
  }
  return run.tables ?? [];
}
