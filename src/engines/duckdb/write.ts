// Has DuckDB write all rows, in order, as one draft, from which the outputs are assembled.
import { DredgeError } from '../../base/errors.js';
import { MiB } from '../../base/units.js';
import { readFooter } from '../../codecs/parquet/index.js';
import type { LocalOutput, RowSchema, WriteRequest } from '../../table/engine.js';
import { assemble, fileCountFor } from './assemble.js';
import { orderClause } from './order.js';
import { outputSchema } from './output-schema.js';
import { planColumns } from './reframe.js';
import type { Query } from './runner.js';
import { InputFile } from './scratch-file.js';
import { memberName, type Shape } from './shape.js';
import { quoteText } from './sql.js';
import type { StagedRows } from './staging.js';

export interface WriteContext {
  readonly query: Query;
  readonly rows: StagedRows;
  readonly schema: RowSchema;
  readonly columns: readonly Shape[];
  readonly memoryBytesPerThread: number;
  readonly draftPath: string;
  readonly newOutputPath: () => string;
}

/** DuckDB fills row groups a vector at a time. */
const VECTOR_ROWS = 2048;
const MOST_ROW_GROUP_ROWS = 120 * VECTOR_ROWS;
/** Files are cut between row groups, so this sets how even they come out. */
const ROW_GROUPS_PER_FILE = 8;
/** The share of progress at which the draft is done. */
const DRAFTED = 0.95;

function rowGroupRows({ rows, columns, memoryBytesPerThread }: WriteContext, request: WriteRequest): number {
  // The inputs only hint at the outputs' size, so only rows that are far below the target are sure to be one file.
  const isOneFile = rows.rowCount * rows.uncompressedBytesPerRow < request.targetBytes / 2;
  const bytes = Math.min(request.rowGroupBytes, isOneFile ? Infinity : request.targetBytes / ROW_GROUPS_PER_FILE);
  const decodedBytesPerRow = 2 * rows.uncompressedBytesPerRow + 16 * columns.length;
  const count = Math.min(
    bytes / rows.storedBytesPerRow,
    memoryBytesPerThread / 8 / decodedBytesPerRow,
    MOST_ROW_GROUP_ROWS,
  );
  return Math.max(1, Math.floor(count / VECTOR_ROWS)) * VECTOR_ROWS;
}

function copyOptions({ codec, level }: WriteRequest, groupRows: number): string {
  return [
    'FORMAT parquet',
    // Plain and dictionary encodings only, which every vectorised reader has.
    'PARQUET_VERSION v1',
    `COMPRESSION ${quoteText(codec)}`,
    ...(codec === 'zstd' && level !== undefined ? [`COMPRESSION_LEVEL ${level}`] : []),
    `ROW_GROUP_SIZE ${groupRows}`,
    `DATA_PAGE_SIZE_LIMIT ${MiB}`,
    'WRITE_BLOOM_FILTER false',
    'USE_TMP_FILE false',
  ].join(', ');
}

export async function writeRows(context: WriteContext, request: WriteRequest): Promise<LocalOutput[]> {
  const { query, rows, columns, draftPath } = context;
  const fileCount = fileCountFor(rows.rowCount * rows.storedBytesPerRow, request.targetBytes);
  const order = await orderClause(query, rows, columns, request.order, fileCount);
  const select = `SELECT ${columns.map((_, index) => memberName(index)).join(', ')} FROM (${rows.sql}) ${order}`;
  const options = copyOptions(request, rowGroupRows(context, request));
  const { onProgress } = request;
  await query(
    `COPY (${select}) TO ${quoteText(draftPath)} (${options})`,
    onProgress && ((done) => onProgress(done * DRAFTED)),
  );
  const file = new InputFile(draftPath, draftPath);
  try {
    const footer = readFooter(file, draftPath);
    if (footer.rowCount !== rows.rowCount) {
      throw new DredgeError(`DuckDB wrote ${footer.rowCount} rows where the files declare ${rows.rowCount}`);
    }
    const wanted = outputSchema(context.schema);
    const plans = planColumns(columns, footer.schema.columns, wanted);
    return await assemble({ file, footer, plans, columns: wanted }, request, context.newOutputPath);
  } finally {
    file.close();
  }
}
