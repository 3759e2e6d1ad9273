/**
 * Apache Iceberg, read and written natively. A catalog supplies a `MetadataStore`; everything below it lives here.
 *
 * - `table`: the `Table`, which only ties the rest together
 * - `metadata*`, `apply-change`, `schema`, `partitioning`, `properties`, `locations`: the metadata file and its meaning
 * - `manifest-*`, `avro-files`, `partition-values`, `*-metrics`, `single-values`: manifests and manifest lists
 * - `data-files`, `delete-index`: the live files, and the delete files that apply to them
 * - `rewrite*`, `new-snapshot`, `writing`: commits
 * - `retention`, `streaming-writers`, `expiry`, `reachability`, `orphan-scope`: what may be removed
 */
export { applyChange } from './apply-change.js';
export { encodeMetadataFile, readMetadataFile } from './metadata-file.js';
export { openIcebergTable } from './table.js';
export { appendFiles, newTableMetadata, type AppendedFile, type NewTable } from './writing.js';
