/**
 * Apache Iceberg, read and written natively. A catalog supplies a `MetadataStore`; everything below it lives here.
 *
 * - `table`: the `Table`, which only ties the rest together
 * - `metadata*`, `apply-change`, `schema`, `partitioning`, `properties`, `locations`: the metadata file and its meaning
 * - `manifest-*`, `avro-files`, `partition-values`, `*-metrics`, `single-values`: manifests and manifest lists
 * - `data-files`, `delete-index`, `delete-burden`, `erasure`, `activity`: the live files, and what was deleted from them
 * - `rows`, `equality-deletes`, `transforms`: what a rewrite needs to read rows and to place them
 * - `delete-reader`, `delete-writer`, `position-delete-file`: position delete files and deletion vectors
 * - `rewrite*`, `dangling-deletes`, `delete-summary`, `new-snapshot`, `writing`: commits
 * - `retention`, `streaming-writers`, `expiry`, `reachability`, `orphan-scope`: what may be removed
 */
export { applyChange } from './apply-change.js';
export { encodeMetadataFile, readMetadataFile } from './metadata-file.js';
export { openIcebergTable } from './table.js';
export { appendFiles, newTableMetadata, type AppendedFile, type NewTable } from './writing.js';
