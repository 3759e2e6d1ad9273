import type { Command } from 'commander';
import { readAudit } from '../../maintenance/audit/log.js';
import { duration } from '../../policy/values.js';
import { examples, type GlobalOptions, valueOption } from '../options.js';
import { auditLines } from '../render/history.js';
import { underTable } from '../render/reports.js';
import { tableCommand } from '../table-command.js';

interface AuditOptions extends GlobalOptions {
  readonly since?: number;
  readonly file?: string;
}

export function register(program: Command): void {
  tableCommand<AuditOptions>(program, 'audit', async (table, { clock, print }, { since, file }) => {
    const entries = await readAudit(table, { since: since === undefined ? undefined : clock.now() - since, file });
    print({ table: table.name, entries }, () => underTable(table.name, auditLines(entries)));
  })
    .description('list the files that Dredge has removed or restored, oldest first')
    .addOption(valueOption('--since <duration>', 'go back only this far, such as 7d', duration))
    .option('--file <text>', 'only paths that contain this')
    .addHelpText('after', examples('audit ./lake/events --since 7d', 'audit ./lake/events --file part-00042'));
}
