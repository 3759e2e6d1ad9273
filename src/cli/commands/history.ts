import type { Command } from 'commander';
import { examples } from '../options.js';
import { underTable } from '../render/reports.js';
import { titledColumns, utcTime } from '../render/text.js';
import { tableCommand } from '../table-command.js';

export function register(program: Command): void {
  tableCommand(program, 'history', async (table, { print }) => {
    const versions = (await table.versions()).map((version) => ({
      ...version,
      createdAt: new Date(version.createdAt).toISOString(),
      current: version.id === table.version,
    }));
    print({ table: table.name, versions }, () => {
      const rows = versions.map(({ id, createdAt, operation, refs, current }) => [
        String(id),
        utcTime(createdAt),
        operation,
        [...(current ? ['(current)'] : []), ...refs].join(' '),
      ]);
      const titles = ['version', 'committed', 'operation', 'refs'];
      return underTable(table.name, rows.length > 0 ? titledColumns([titles, ...rows], [0]) : ['No versions yet']);
    });
  })
    .description("list a table's versions, oldest first")
    .addHelpText('after', examples('history ./lake/events'));
}
