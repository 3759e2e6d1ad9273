import type { Command } from 'commander';
import { messageOf } from '../../base/errors.js';
import { addressesWithHolds, explainPolicy } from '../../policy/index.js';
import { examples } from '../options.js';
import { printWarnings } from '../output.js';
import { underTable } from '../render/reports.js';
import { caution, titledColumns } from '../render/text.js';
import { tableCommand } from '../table-command.js';

export function register(program: Command): void {
  tableCommand(program, 'explain', async (table, { policies, lake, print }) => {
    const addresses = await addressesWithHolds(policies, lake, table).catch((error: unknown) => {
      printWarnings([messageOf(error)]);
      return undefined;
    });
    const { values, notes } = explainPolicy(policies, table, {}, addresses);
    print({ table: table.name, values, notes }, () =>
      underTable(table.name, [
        ...titledColumns([['key', 'value', 'from'], ...values.map(({ key, text, source }) => [key, text, source])]),
        ...notes.map((note) => caution(`Note: ${note}`)),
      ]),
    );
  })
    .description("show each of a table's effective settings, and where it comes from")
    .addHelpText('after', examples('explain lake.analytics.events'));
}
