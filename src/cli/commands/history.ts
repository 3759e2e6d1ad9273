import type { Command } from 'commander';
import { versionReport } from '../../maintenance/history/report.js';
import { examples } from '../options.js';
import { versionLines } from '../render/history.js';
import { underTable } from '../render/reports.js';
import { tableCommand } from '../table-command.js';

export function register(program: Command): void {
  tableCommand(program, 'history', async (table, { print }) => {
    const versions = (await table.versions()).map((version) => ({
      ...versionReport(version),
      current: version.id === table.version,
    }));
    print({ table: table.name, versions }, () =>
      underTable(table.name, versions.length > 0 ? versionLines(versions) : ['No versions yet']),
    );
  })
    .description("list a table's versions, oldest first")
    .addHelpText('after', examples('history ./lake/events'));
}
