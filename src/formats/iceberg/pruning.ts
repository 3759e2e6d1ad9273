import type { Pruning } from '../../table/pruning.js';
import type { Action } from '../../table/table.js';
import { planExpiry } from './expiry.js';
import type { MetadataStore } from './metadata-store.js';
import type { TableMetadata } from './metadata.js';
import { orphanScope } from './orphan-scope.js';
import { referencedFiles } from './reachability.js';
import type { CommitContext } from './rewrite.js';

/** `requireAllowed` throws if the table refuses the action. */
export function pruningOf(
  { store }: CommitContext,
  metadata: TableMetadata,
  requireAllowed: (action: Action) => void,
): Pruning {
  return {
    planExpiry(retention, now) {
      const send: MetadataStore['commit'] = (base, change) => {
        requireAllowed('expire');
        return store.commit(base, change);
      };
      return planExpiry(metadata, send, retention, now);
    },
    referencedFiles: () => referencedFiles(metadata),
    orphanScope: (now) => orphanScope(metadata, now),
  };
}
