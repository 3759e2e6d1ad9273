export { applyChange } from './apply-change.js';
export { encodeMetadataFile, readMetadataFile } from './metadata-file.js';
