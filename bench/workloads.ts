/** What is measured. A new workload is one more row here; workloads that share a dataset share its cached tables. */
import { MiB } from '../src/base/units.js';

export const FORMATS = ['iceberg', 'delta'] as const;
export type Format = (typeof FORMATS)[number];

export interface Dataset {
  readonly name: string;
  readonly files: number;
  readonly rowsPerFile: number;
  /** Spark SQL over `id`, the row's number. They depend on nothing else, so every machine gets the same rows. */
  readonly columns: Readonly<Record<string, string>>;
}

export interface Workload {
  readonly name: string;
  readonly dataset: Dataset;
  /** Small enough for several outputs a core: Spark and delta-rs write each one on a single core. */
  readonly targetBytes: number;
  /** Left out, files are only bin-packed. */
  readonly zorder?: readonly string[];
}

/** Every contender writes with this. */
export const CODEC = { name: 'zstd', level: 3 } as const;

const uniform = (seed: string) => `(pmod(xxhash64(id, '${seed}'), 1000000007) / 1000000007D)`;
/** Below `limit`, and the higher the `skew`, the more often near zero. */
const skewed = (seed: string, limit: number, skew: number) => `bigint(${limit} * pow(${uniform(seed)}, ${skew}))`;
const oneOf = (seed: string, values: string) => `split('${values}', ' ')[${skewed(seed, values.split(' ').length, 2)}]`;

const clicks: Dataset = {
  name: 'clicks',
  files: 2000,
  rowsPerFile: 2500,
  columns: {
    event_id: 'id',
    ts: `timestamp_micros(1700000000000000 + id * 20000 + ${skewed('ts', 20000, 1)})`,
    user_id: skewed('user', 1_000_000, 4),
    session_id: `format_string('session-2023-%010d', id div 5000 * 1000 + ${skewed('session', 1000, 1)})`,
    event_type: oneOf('type', 'view click scroll search add_to_cart checkout purchase'),
    country: oneOf('country', 'US CN IN BR DE JP GB FR MX ID NG KR'),
    url: `format_string('https://shop.example/catalog/products/%06d', ${skewed('url', 200_000, 3)})`,
    amount: `round(exp(9 * pow(${uniform('amount')}, 3)), 2)`,
  },
};

export const WORKLOADS: readonly Workload[] = [
  { name: 'bin-pack', dataset: clicks, targetBytes: 16 * MiB },
  { name: 'zorder', dataset: clicks, targetBytes: 16 * MiB, zorder: ['user_id', 'amount'] },
];
