import type { Command } from 'commander';
import { cleanOrphans } from '../../maintenance/orphans/clean.js';
import { duration } from '../../policy/values.js';
import type { Table } from '../../table/table.js';
import type { Context } from '../context.js';
import { type ChangeOptions, dryRunOption, examples, shortRetentionOption, valueOption } from '../options.js';
import { orphansLines, underTable } from '../render/reports.js';
import { policyByHand, tableCommand } from '../table-command.js';

interface OrphansOptions extends ChangeOptions {
  readonly olderThan?: number;
}

async function orphans(table: Table, context: Context, options: OrphansOptions): Promise<void> {
  const policy = await policyByHand(context, table, 'orphans', options, { 'orphans.older-than': options.olderThan });
  const report = await cleanOrphans(table, policy.orphans, { ...policy, clock: context.clock, dryRun: options.dryRun });
  context.print({ table: table.name, ...report }, () => underTable(table.name, orphansLines(report, true)));
}

export function register(program: Command): void {
  tableCommand(program, 'orphans', orphans)
    .description("move files that no version names to the table's trash")
    .addOption(valueOption('--older-than <duration>', 'leave younger files, such as 3d', duration))
    .addOption(shortRetentionOption())
    .addOption(dryRunOption())
    .addHelpText('after', examples('orphans ./lake/events --dry-run', 'orphans ./lake/events --older-than 7d'));
}
