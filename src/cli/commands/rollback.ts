import type { Command } from 'commander';
import { rollbackTable } from '../../maintenance/history/rollback.js';
import { type ChangeOptions, dryRunOption, examples } from '../options.js';
import { rollbackLines } from '../render/history.js';
import { underTable } from '../render/reports.js';
import { tableCommand } from '../table-command.js';

interface RollbackOptions extends ChangeOptions {
  readonly to: string;
  readonly discardWrites?: boolean;
}

export function register(program: Command): void {
  tableCommand<RollbackOptions>(program, 'rollback', async (table, { clock, print }, { to, dryRun, discardWrites }) => {
    const report = await rollbackTable(table, to, { clock, dryRun, discardWrites });
    print({ table: table.name, ...report }, () => underTable(table.name, rollbackLines(report)));
  })
    .description('make an older version current')
    .requiredOption('--to <id|time>', 'a version from `dredge history`, or an ISO time')
    .option('--discard-writes', "go ahead although writers' commits are undone")
    .addOption(dryRunOption())
    .addHelpText(
      'after',
      examples('rollback ./lake/events --to 41', 'rollback ./lake/events --to 2024-05-01T12:00Z --discard-writes'),
    );
}
