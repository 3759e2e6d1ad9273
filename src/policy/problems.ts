import { UsageError } from '../base/errors.js';

export interface Problem {
  readonly file: string;
  readonly line?: number;
  readonly key?: string;
  readonly message: string;
}

const describe = ({ file, line, key, message }: Problem): string =>
  `${file}${line === undefined ? '' : `:${line}`}: ${key ? `${key}: ` : ''}${message}`;

/** Everything that is wrong with some config or policy files, one problem to a line. */
export class ConfigError extends UsageError {
  constructor(readonly problems: readonly Problem[]) {
    super(problems.map(describe).join('\n'));
  }
}
