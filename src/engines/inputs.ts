// The footers of files that can be stitched or repacked.
import { type Footer, readFooter } from '../codecs/parquet/index.js';
import type { RowSource } from '../table/engine.js';
import { calendarOf } from './calendar.js';
import { checkDeletes } from './deleted-rows.js';
import { type Fit, fitOf, type Wanted } from './fit.js';
import { breathe, withFile } from './scratch-file.js';

export interface Input {
  readonly source: RowSource;
  readonly footer: Footer;
  readonly fit: Fit;
}

const NO_PROPERTIES = new Map<string, string>();

/** Thousands of footers are held at once, and a bound keeps all the bytes of its footer alive. */
const lean = (footer: Footer): Footer => ({
  ...footer,
  properties: NO_PROPERTIES,
  rowGroups: footer.rowGroups.map(({ rowCount, chunks }) => ({
    rowCount,
    chunks: chunks.map((chunk) => ({ ...chunk, statistics: undefined })),
  })),
});

/** Undefined if a file needs more than its own pages to become the table's rows. Footers come without statistics. */
export async function readInputs(sources: readonly RowSource[], wanted: Wanted): Promise<Input[] | undefined> {
  const inputs: Input[] = [];
  for (const source of sources) {
    if (source.fills?.some(({ when }) => when !== 'absent')) return undefined;
    const footer = withFile(source, (file) => readFooter(file, source.location));
    checkDeletes(source, footer.rowCount);
    const { legacyDates, legacyInt96 } = calendarOf(footer.properties);
    const fit = fitOf(footer.schema, wanted);
    if (legacyDates || legacyInt96 || !fit) return undefined;
    inputs.push({ source, footer: lean(footer), fit });
    await breathe();
  }
  return inputs;
}
