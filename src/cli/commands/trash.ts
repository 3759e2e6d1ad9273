import type { Command } from 'commander';
import { listTrash, purgeTrash, restoreTrash } from '../../maintenance/orphans/trash.js';
import { type ChangeOptions, dryRunOption, examples } from '../options.js';
import { trashLines, trashRunLines, underTable } from '../render/reports.js';
import { policyByHand, tableCommand } from '../table-command.js';

interface TrashOptions extends ChangeOptions {
  readonly run?: string;
}

export function register(program: Command): void {
  const trash = program
    .command('trash')
    .description('show, restore or empty what orphan cleanup removed')
    .addHelpText('after', examples('trash list ./lake/events', 'trash restore ./lake/events --run RUN'));

  tableCommand<TrashOptions>(trash, 'list', async (table, { print }, options) => {
    const runs = await listTrash(table, options);
    print({ table: table.name, runs }, () => underTable(table.name, trashRunLines(runs)));
  }).description('show the trashed files, by run');

  tableCommand<TrashOptions>(trash, 'restore', async (table, { print }, options) => {
    const report = await restoreTrash(table, options);
    print({ table: table.name, ...report }, () => underTable(table.name, trashLines(report)));
  })
    .description('put trashed files back where they were')
    .addOption(dryRunOption());

  tableCommand<TrashOptions>(trash, 'purge', async (table, context, options) => {
    const { hold } = await policyByHand(context, table, 'orphans', options);
    const report = await purgeTrash(table, { ...options, hold });
    context.print({ table: table.name, ...report }, () => underTable(table.name, trashLines(report)));
  })
    .description('delete trashed files for good')
    .addOption(dryRunOption());

  for (const command of trash.commands) command.option('--run <id>', 'one run, instead of the whole trash');
}
