import { pythonClient, type PeerAddress } from './python.js';

export function sparkClient(address: PeerAddress) {
  const python = pythonClient(address);
  return {
    /** In scope: what `python/spark_peer.py` lists. The session is shared, so `SET` reaches other tests. */
    python,
    /** Runs the statements in order, and returns the last one's rows as plain objects. */
    sql: <Row = Record<string, unknown>>(...statements: string[]) =>
      python<Row[]>('return sql(*statements)', { statements }),
    /** The query's rows, canonical and sorted. Delta logs are read afresh, as a new session would. */
    rows: (query: string) => python<string[]>('return rows(query)', { query }),
  };
}
