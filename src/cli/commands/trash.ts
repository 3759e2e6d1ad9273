import type { Command } from 'commander';
import { listTrash, purgeTrash, restoreTrash } from '../../maintenance/orphans/trash.js';
import { trashLocationOf } from '../../policy/by-hand.js';
import type { Table } from '../../table/table.js';
import type { Context } from '../context.js';
import { type ChangeOptions, dryRunOption, examples, trashLocationOption } from '../options.js';
import { alertOnRescue } from '../output.js';
import { trashLines, trashRunLines, underTable } from '../render/reports.js';
import { policyByHand, tableCommand } from '../table-command.js';

interface TrashOptions extends ChangeOptions {
  readonly run?: string;
}

function located(table: Table, { policies }: Context, options: TrashOptions): TrashOptions {
  return { ...options, trashLocation: trashLocationOf(policies, table, options.trashLocation) };
}

export function register(program: Command): void {
  const trash = program
    .command('trash')
    .description('show, restore or empty what orphan cleanup and expiry have trashed')
    .showHelpAfterError('Use dredge trash list, restore or purge, and then the table. Add --help for more.')
    .addHelpText('after', examples('trash list ./lake/events', 'trash restore ./lake/events --run RUN'));

  tableCommand<TrashOptions>(trash, 'list', async (table, context, options) => {
    const runs = await listTrash(table, located(table, context, options));
    context.print({ table: table.name, runs }, () => underTable(table.name, trashRunLines(runs)));
  })
    .description('show the trashed files, by run')
    .addHelpText('after', examples('trash list ./lake/events'));

  tableCommand<TrashOptions>(trash, 'restore', async (table, context, options) => {
    const report = await restoreTrash(table, located(table, context, options));
    context.print({ table: table.name, ...report }, () => underTable(table.name, trashLines(report)));
  })
    .description('put trashed files back where they were')
    .addOption(dryRunOption())
    .addHelpText('after', examples('trash restore ./lake/events --run RUN'));

  tableCommand<TrashOptions>(trash, 'purge', async (table, context, options) => {
    const { hold, trashLocation } = await policyByHand(context, table, 'orphans', options);
    const report = await purgeTrash(table, { ...options, hold, trashLocation });
    alertOnRescue(options, table.name, report);
    context.print({ table: table.name, ...report }, () => underTable(table.name, trashLines(report, true)));
  })
    .description('delete trashed files for good, however lately they were trashed')
    .addOption(dryRunOption())
    .addHelpText('after', examples('trash purge ./lake/events --dry-run', 'trash purge ./lake/events --run RUN'));

  for (const command of trash.commands)
    command.option('--run <id>', 'one run, instead of the whole trash').addOption(trashLocationOption());
}
