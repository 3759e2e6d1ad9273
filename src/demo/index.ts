/**
 * A sample lake with live writers. `folder.ts` makes room for it, `messy-lake.ts` fills and feeds it through
 * `sample-table.ts`, and `survey.ts` measures what maintenance did to it.
 */
export { claimDemoFolder, type DemoFolder } from './folder.js';
export { buildMessyLake, type DemoTable, keepWriting } from './messy-lake.js';
export { openSampleWriter } from './sample-table.js';
export { type Comparison, type Survey, survey } from './survey.js';
