import { pythonClient, type PeerAddress } from './python.js';

export interface DeltaScan {
  /** A SQL predicate. */
  readonly filter?: string;
  readonly version?: number | bigint;
  readonly columns?: readonly string[];
}

export function deltarsClient(address: PeerAddress) {
  const python = pythonClient(address);
  return {
    /** In scope: what `python/native_peer.py` lists. */
    python,
    /** Canonical and sorted. */
    rows: (url: string, { filter, version, columns }: DeltaScan = {}) =>
      python<string[]>('return delta_rows(url, filter, version, columns)', { url, filter, version, columns }),
    /** One commit to an existing table. The records are converted to its schema. */
    append: (url: string, records: readonly object[]) => python<null>('delta_append(url, records)', { url, records }),
    version: (url: string) => python<number>('return load_delta(url).version()', { url }),
    /** The current version's data files. */
    files: (url: string) => python<string[]>('return sorted(load_delta(url).file_uris())', { url }),
  };
}
