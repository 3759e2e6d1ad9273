import type { Command } from 'commander';
import { resolveWithHolds, type Settings } from '../policy/index.js';
import { BY_HAND } from '../policy/by-hand.js';
import type { ResolvedPolicy } from '../policy/resolved.js';
import type { Table } from '../table/table.js';
import { type Context, withContext } from './context.js';
import { warnOfIdleGuards } from './guard-warnings.js';
import { type ChangeOptions, type GlobalOptions, TABLE_HELP } from './options.js';
import { loadTypedTable } from './typed-table.js';

/** Adds a command that works on one table. */
export function tableCommand<Options extends GlobalOptions>(
  parent: Command,
  name: string,
  work: (table: Table, context: Context, options: Options) => Promise<void> | void,
): Command {
  const command = parent.command(name).argument('<table>', TABLE_HELP);
  return command.action((address: string) => {
    const options = command.optsWithGlobals<Options>();
    return withContext(options, async (context) => work(await loadTypedTable(context.lake, address), context, options));
  });
}

type Section = 'rewrite' | 'expiry' | 'orphans';

const SWITCHES = { rewrite: 'compaction', expiry: 'expiry', orphans: 'orphans' } as const;

/** The policy for a typed command: its section runs whatever the policies declare, and takes its other keys from them. */
export async function policyByHand<S extends Section>(
  context: Context,
  table: Table,
  section: S,
  options: ChangeOptions,
  flags: Settings = {},
): Promise<ResolvedPolicy & { readonly [K in S]: NonNullable<ResolvedPolicy[K]> }> {
  if (section !== 'rewrite') await warnOfIdleGuards(context);
  const policy = await resolveWithHolds(context.policies, context.lake, table, {
    ...BY_HAND,
    clustering: section === 'rewrite' ? undefined : false,
    [SWITCHES[section]]: true,
    'allow-short-retention': options.allowShortRetention,
    'trash-location': options.trashLocation,
    ...flags,
  });
  return policy as ResolvedPolicy & { readonly [K in S]: NonNullable<ResolvedPolicy[K]> };
}
