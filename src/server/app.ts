import express, { type ErrorRequestHandler, type Express, type RequestHandler, type Response } from 'express';
import type { Logger } from 'pino';
import { z } from 'zod';
import { messageOf, UsageError } from '../base/errors.js';
import type { Scheduler } from '../scheduler/index.js';
import type { Runs } from './runs.js';

const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

const runRequest = z.strictObject({
  tables: z.array(z.string().min(1)).optional(),
  dryRun: z.boolean().optional(),
});

export interface AppParts {
  readonly scheduler: Pick<Scheduler, 'tables'>;
  readonly runs: Runs;
  readonly logger: Logger;
  /** Why no work can be taken now, if so. */
  readonly obstacle: () => string | undefined;
}

const fail = (response: Response, status: number, error: string): void => void response.status(status).json({ error });

/** Listening on loopback keeps other machines out. This keeps out web pages that are open on this one. */
const localOnly: RequestHandler = ({ headers: { host = '', origin } }, response, next) => {
  if (!LOOPBACK_HOST.test(host)) return fail(response, 403, 'The Host must be 127.0.0.1 or localhost');
  if (origin !== undefined && origin !== `http://${host}`) return fail(response, 403, 'Other origins are refused');
  response.set({ 'Cache-Control': 'no-store', 'X-Content-Type-Options': 'nosniff' });
  next();
};

const jsonOnly: RequestHandler = (request, response, next) =>
  request.is('application/json') ? next() : fail(response, 415, 'Send a JSON object, as application/json');

const answerError =
  (logger: Logger): ErrorRequestHandler =>
  (error: unknown, _request, response, _next) => {
    const status = error instanceof UsageError ? 400 : ((error as { status?: number }).status ?? 500);
    if (status >= 500) logger.error({ reason: messageOf(error) }, 'request failed');
    fail(response, status, messageOf(error));
  };

export function createApp({ scheduler, runs, logger, obstacle }: AppParts): Express {
  const app = express().disable('x-powered-by').disable('etag').use(localOnly);

  app.get('/healthz', (_request, response) => void response.json({ status: 'ok' }));

  app.get('/readyz', (_request, response) => {
    const reason = obstacle();
    if (reason === undefined) response.json({ status: 'ready' });
    else fail(response, 503, reason);
  });

  app.get('/api/v1/tables', async (_request, response) => void response.json({ tables: await scheduler.tables() }));

  app.post('/api/v1/runs', jsonOnly, express.json({ limit: '64kb', inflate: false }), async (request, response) => {
    const { data, error } = runRequest.safeParse(request.body);
    if (!data) return fail(response, 400, z.prettifyError(error));
    const reason = obstacle();
    if (reason !== undefined) return fail(response, 503, reason);
    if (runs.isFull) return fail(response, 429, 'Too many runs are under way');
    const run = await runs.submit(data);
    response.status(202).location(`/api/v1/runs/${run.id}`).json(run);
  });

  app.get('/api/v1/runs/:id', (request, response) => {
    const run = runs.find(request.params.id);
    if (run) response.json(run);
    else fail(response, 404, 'No such run. Runs are forgotten when the service restarts.');
  });

  return app.use((_request, response) => fail(response, 404, 'No such route')).use(answerError(logger));
}
