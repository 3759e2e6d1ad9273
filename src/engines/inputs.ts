// The footers of files that can be stitched or repacked.
import { type Footer, readFooter } from '../codecs/parquet/index.js';
import type { RowSource } from '../table/engine.js';
import { calendarOf } from './calendar.js';
import { breathe, withFile } from './scratch-file.js';
import { checkDeletes } from './deleted-rows.js';
import { type Fit, fitOf, type Wanted } from './fit.js';

export interface Input {
  readonly source: RowSource;
  readonly footer: Footer;
  readonly fit: Fit;
}

/** Undefined if a file needs more than its own pages to become the table's rows. */
export async function readInputs(sources: readonly RowSource[], wanted: Wanted): Promise<Input[] | undefined> {
  const inputs: Input[] = [];
  for (const source of sources) {
    if (source.fills?.some(({ when }) => when !== 'absent')) return undefined;
    const footer = withFile(source, (file) => readFooter(file, source.location));
    checkDeletes(source, footer.rowCount);
    const { legacyDates, legacyInt96 } = calendarOf(footer.properties);
    const fit = fitOf(footer.schema, wanted);
    if (legacyDates || legacyInt96 || !fit) return undefined;
    inputs.push({ source, footer, fit });
    await breathe();
  }
  return inputs;
}
