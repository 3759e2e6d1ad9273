import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { unmatchedGuards } from '../policy/index.js';
import type { Context } from './context.js';
import { printWarnings } from './output.js';
import { selectionWarnings } from './render/selection.js';

function configAbove(folder: string): string | undefined {
  const parent = dirname(folder);
  const file = join(parent, 'dredge.yaml');
  if (parent === folder) return undefined;
  return existsSync(file) ? file : configAbove(parent);
}

/** For a command that deletes: tells of holds and exclusions that its user may count on, and that do nothing. */
export async function warnOfIdleGuards({ config, policies, lake }: Context): Promise<void> {
  const unread = config.file === undefined && configAbove(process.cwd());
  if (unread) printWarnings([`${unread} is not read from here, so its holds do not apply: name it with --config`]);
  printWarnings(selectionWarnings({ unreachable: [], unmatched: await unmatchedGuards(policies, lake) }));
}
