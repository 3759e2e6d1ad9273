import { type Logger, pino } from 'pino';
import type { GlobalOptions } from './options.js';

/** One JSON object to a line, on stderr. */
export const createLogger = (level: GlobalOptions['logLevel'] = 'info'): Logger =>
  pino(
    { level, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (label) => ({ level: label }) } },
    process.stderr,
  );
