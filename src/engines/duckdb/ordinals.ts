// A draft's last column can say where each row came from. It is copied out, and never reaches an output.
import { appendFile } from 'node:fs/promises';
import { type Chunk, Encoding, type Footer, type Leaf, loadCompressor, readPages } from '../../codecs/parquet/index.js';
import type { InputFile } from '../scratch-file.js';

/** Appends the last column's values to `path`, and gives the footer of the other columns. */
export async function takeOrdinals(draft: InputFile, footer: Footer, path: string): Promise<Footer> {
  const { columns, leaves } = footer.schema;
  for (const { rowCount, chunks } of footer.rowGroups) {
    const chunk = chunks.at(-1) as Chunk;
    const bytes = draft.read(chunk.start, chunk.storedBytes);
    const pages = [...readPages(bytes, leaves.at(-1) as Leaf, await loadCompressor(chunk.compression))];
    // No ordinal repeats, so a dictionary, which lists values as they first appear, is the column itself.
    const plain = pages.filter(({ kind, encoding }) => kind === 'dictionary' || encoding === Encoding.plain);
    await appendFile(
      path,
      Buffer.concat(
        plain.map(({ values }) => values),
        4 * rowCount,
      ),
    );
  }
  return {
    ...footer,
    schema: { columns: columns.slice(0, -1), leaves: leaves.slice(0, -1) },
    rowGroups: footer.rowGroups.map((group) => ({ ...group, chunks: group.chunks.slice(0, -1) })),
  };
}
