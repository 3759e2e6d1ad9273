import { pythonClient, type PeerAddress } from './python.js';

export interface IcebergScan {
  /** In PyIceberg's row filter syntax. */
  readonly filter?: string;
  readonly snapshotId?: bigint | string;
  readonly columns?: readonly string[];
}

/** `table` is always `catalog.namespace.name`, as it is for Spark and Dredge. */
export function pyicebergClient(address: PeerAddress) {
  const python = pythonClient(address);
  return {
    /** In scope: what `python/native_peer.py` lists. */
    python,
    /** Canonical and sorted. */
    rows: (table: string, { filter, snapshotId, columns }: IcebergScan = {}) =>
      python<string[]>('return iceberg_rows(table, filter, snapshotId, columns)', {
        table,
        filter,
        snapshotId,
        columns,
      }),
    /** One commit. The records are converted to the table's schema. */
    append: (table: string, records: readonly object[]) =>
      python<null>('iceberg_append(table, records)', { table, records }),
    /** Oldest first. */
    snapshotIds: (table: string) =>
      python<string[]>('return [str(s.snapshot_id) for s in load_table(table).snapshots()]', { table }),
    /** The current snapshot's data files. */
    files: (table: string) =>
      python<string[]>('return sorted(t.file.file_path for t in load_table(table).scan().plan_files())', { table }),
  };
}
