import type { Selection } from '../../policy/index.js';

export const selectionWarnings = ({ unreachable, unmatched }: Omit<Selection, 'tables'>): string[] => [
  ...unreachable.map(({ catalog, reason }) => `could not list the catalog ${catalog}: ${reason}`),
  ...unmatched.map(({ pattern, source }) => `${source}: "${pattern}" matches no table`),
];

export const NO_POLICIES = 'no policies were found: put one in the policies folder beside the config';
