import { isDeepStrictEqual } from 'node:util';
import { RefusalError, UsageError } from '../base/errors.js';
import type { Clustering, Table } from '../table/table.js';
import { addressesOf, type Addresses } from './addresses.js';
import type { PolicySet } from './policies.js';
import { decide, DEFAULTS, fallbackTiers, policyTiers, type Decision, type Tier } from './precedence.js';
import { readProperties } from './properties.js';
import type { ResolvedPolicy, RewritePolicy, Schedule, Window } from './resolved.js';
import { kindOf, sectionOf, type SettingKey, type Settings, type SettingValue, type Stated } from './settings.js';
import { showClustering } from './values.js';

export type PolicySubject = Pick<Table, 'name' | 'location' | 'properties' | 'settings'>;

export interface EffectiveValue {
  readonly key: SettingKey;
  /** Sizes in bytes, durations in milliseconds. */
  readonly value: unknown;
  readonly text: string;
  readonly source: string;
}

export interface Explanation {
  readonly policy: ResolvedPolicy;
  readonly values: readonly EffectiveValue[];
  /** What was stated and does not take effect, and why. */
  readonly notes: readonly string[];
}

const RETENTION_KEYS = [
  'expiry.older-than',
  'expiry.keep-last',
  'expiry.log-older-than',
  'orphans.older-than',
  'orphans.trash',
] as const;

/** Whoever can alter a table can set its properties, so they may keep more than the operator's policy, never less. */
function limitProperties(table: PolicySubject, policies: readonly Tier[], notes: string[]): Stated {
  const stated = readProperties(table.name, table.properties);
  const settings = { ...stated.settings };
  const ignore = (key: SettingKey, reason: string): void => {
    delete settings[key];
    notes.push(`${stated.sourceOf(key)} is ignored: ${reason}`);
  };
  if (settings['allow-short-retention']) ignore('allow-short-retention', 'only a policy or a flag can allow that');
  for (const section of ['expiry', 'orphans'] as const) {
    const declared = policies.flat().some((policy) => policy.settings[section] !== undefined);
    if (!declared || settings[section] === undefined) continue;
    const switched = settings[section] ? decide(table.name, policies, section) : undefined;
    if (switched?.value === false) ignore(section, `${switched.source} turns ${section} off`);
    for (const key of RETENTION_KEYS.filter((retention) => sectionOf(retention) === section)) {
      const asked = settings[key];
      if (asked === undefined) continue;
      const floor = decide(table.name, [...policies, ...fallbackTiers(table.settings)], key);
      if (floor && asked < floor.value) ignore(key, `it would shorten the retention from ${floor.source}`);
    }
  }
  return { ...stated, settings };
}

/** Looks values up, and keeps a record of each with its source. */
class Resolver {
  readonly values: EffectiveValue[] = [];
  readonly notes: string[] = [];
  private readonly tiers: readonly Tier[];

  constructor(
    private readonly table: PolicySubject,
    policies: readonly Tier[],
    private readonly flags: Settings,
  ) {
    this.tiers = [
      [{ settings: flags, sourceOf: () => 'command line' }],
      [limitProperties(table, policies, this.notes)],
      ...policies,
      ...fallbackTiers(table.settings),
    ];
  }

  resolve(): ResolvedPolicy {
    const mode = this.value('mode');
    const hold = this.hold();
    const allowShortRetention = this.value('allow-short-retention');
    const schedule = this.value('schedule');
    return {
      mode,
      hold,
      allowShortRetention,
      window: this.value('window') ? this.window() : undefined,
      rewrite: this.rewrite(schedule),
      expiry: this.value('expiry')
        ? {
            schedule: this.optional('expiry.schedule') ?? schedule,
            olderThanMs: this.value('expiry.older-than'),
            keepLast: this.value('expiry.keep-last'),
            logOlderThanMs: this.optional('expiry.log-older-than'),
          }
        : undefined,
      orphans: this.value('orphans')
        ? {
            schedule: this.optional('orphans.schedule') ?? schedule,
            olderThanMs: this.value('orphans.older-than'),
            trashMs: this.value('orphans.trash'),
          }
        : undefined,
    };
  }

  private record<T>({ key, value, source }: Decision<T>): T {
    this.values.push({ key, value, text: kindOf(key).show(value), source });
    return value;
  }

  private optional<K extends SettingKey>(...keys: K[]): SettingValue<K> | undefined {
    const decision = decide(this.table.name, this.tiers, ...keys);
    return decision && this.record(decision);
  }

  private value<K extends keyof typeof DEFAULTS>(key: K): SettingValue<K> {
    return this.optional(key) as SettingValue<K>;
  }

  /** Precedence has no say here: one `hold: true` is enough. */
  private hold(): boolean {
    const holder = this.tiers.flat().find(({ settings }) => settings.hold);
    return holder ? this.record({ key: 'hold', value: true, source: holder.sourceOf('hold') }) : this.value('hold');
  }

  private window(): Window {
    const hours = this.optional('window.hours');
    if (hours) return { ...hours, timezone: this.value('window.timezone') };
    const source = decide(this.table.name, this.tiers, 'window')?.source;
    throw new UsageError(`${this.table.name}: the window from ${source} needs hours, such as "01:00-05:00"`);
  }

  private rewrite(schedule: Schedule): RewritePolicy | undefined {
    const compacts = this.value('compaction');
    const clusters = this.value('clustering');
    if (!compacts && !clusters) return undefined;
    const compactionSchedule = compacts ? this.optional('compaction.schedule') : undefined;
    const clusteringSchedule = clusters ? this.optional('clustering.schedule') : undefined;
    if (compactionSchedule && clusteringSchedule && compactionSchedule !== clusteringSchedule) {
      this.notes.push('compaction and clustering are one rewrite, which runs on compaction.schedule');
    }
    return {
      schedule: compactionSchedule ?? clusteringSchedule ?? schedule,
      targetBytes: this.value('compaction.target-size'),
      minFiles: this.value('compaction.min-files'),
      deleteRatio: this.value('compaction.delete-ratio'),
      settleMs: this.value('compaction.settle'),
      groupBytes: this.optional('compaction.group-size'),
      clustering: this.clustering(clusters),
    };
  }

  private clustering(declared: boolean): Clustering | undefined {
    const { name, settings } = this.table;
    const asked = declared ? decide(name, this.tiers, 'clustering.zorder', 'clustering.sort') : undefined;
    const own = settings.clustering;
    if (own === undefined) {
      if (declared && !asked) this.notes.push('clustering names no zorder or sort columns, so rows keep their order');
      return asked && this.record(asked);
    }
    if (asked && !isDeepStrictEqual(asked.value, own.value)) {
      const reason = `the table demands ${showClustering(own.value)} (${own.source})`;
      if (this.flags[asked.key])
        throw new RefusalError(`${name}: cannot use ${showClustering(asked.value)}: ${reason}`);
      this.notes.push(`${asked.key} from ${asked.source} is ignored: ${reason}`);
    }
    return this.record({ key: `clustering.${own.value.kind}`, value: own.value, source: own.source });
  }
}

/** Every effective value and its source. Throws `UsageError` for a bad `dredge.*` property or a disagreeing tie. */
export function explainPolicy(
  policies: PolicySet,
  table: PolicySubject,
  flags: Settings = {},
  addresses: Addresses = addressesOf(policies.catalogs, table.name, table.location),
): Explanation {
  const resolver = new Resolver(table, policyTiers(policies, addresses), flags);
  return { policy: resolver.resolve(), values: resolver.values, notes: resolver.notes };
}

export const resolvePolicy = (policies: PolicySet, table: PolicySubject, flags?: Settings): ResolvedPolicy =>
  explainPolicy(policies, table, flags).policy;
