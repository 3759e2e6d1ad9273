// Parquet's framing, never its rows: the Thrift compact protocol, footers and schemas, pages, levels and compression.
export { type Compressor, loadCompressor, UNCOMPRESSED } from './compression.js';
export { type Chunk, encodeFooter, type Footer, MAGIC, readFooter, type RowGroup, type Statistics } from './footer.js';
export { Compression, Encoding, Physical, Repetition } from './format.js';
export { decodeLevels, encodeLevels, encodeRun } from './levels.js';
export { type EncodedChunk, encodePages, type Page, plainPage, readPages } from './pages.js';
export { type Annotation, type Leaf, leavesOf, type SchemaNode, type TimeUnit } from './schema.js';
