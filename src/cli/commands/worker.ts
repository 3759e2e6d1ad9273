import type { Command } from 'commander';
import { UsageError } from '../../base/errors.js';
import { type Context, withContext } from '../context.js';
import { createLogger } from '../logger.js';
import { examples, type GlobalOptions } from '../options.js';
import { stopSignal } from './stop-signal.js';

async function work(context: Context, { logLevel }: GlobalOptions): Promise<void> {
  const { queue, file = 'dredge.yaml' } = context.config;
  if (queue === undefined) {
    throw new UsageError(
      `${file}: a worker needs \`queue: redis://host:6379\`, since the embedded queue serves one process only`,
    );
  }
  const { stopped } = stopSignal();
  const logger = createLogger(logLevel);
  const { Maintainer, openRedisBackend } = await import('../../scheduler/index.js');
  const backend = await openRedisBackend(queue);
  const maintainer = new Maintainer({ ...context, logger }, backend);
  try {
    await maintainer.work();
    logger.info({ queue: backend.description }, 'working');
    context.print({ queue: backend.description }, () => [`Working on ${backend.description}`]);
    await stopped;
    logger.info('draining; signal again to stop at once');
  } finally {
    await maintainer.close();
  }
  logger.info('stopped');
}

export function register(program: Command): void {
  program
    .command('worker')
    .description('add a worker to the Redis or Valkey queue that the config names')
    .addHelpText('after', examples('worker --memory 16GiB'))
    .action((_own: unknown, command: Command) => {
      const options = command.optsWithGlobals<GlobalOptions>();
      return withContext(options, (context) => work(context, options));
    });
}
