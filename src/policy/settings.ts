/** Every setting, by the dotted key that it has in a policy file and after `dredge.` in a table's properties. */
import * as kinds from './values.js';
import type { ValueKind } from './values.js';

const setting = <T>(kind: ValueKind<T>, description: string) => ({ kind, description });
const ownSchedule = setting(kinds.schedule, "Replaces the policy's schedule for this section.");

export const SETTINGS = {
  mode: setting(kinds.oneOf(['apply', 'observe']), 'observe plans and reports, and changes nothing.'),
  schedule: setting(kinds.schedule, 'auto, or a cron expression.'),
  hold: setting(kinds.boolean, 'A legal hold: nothing is expired or deleted, not even by hand.'),
  'allow-short-retention': setting(kinds.boolean, "Permits a retention under 24 hours, or under the table's own."),
  window: setting(kinds.boolean, 'When the service may work.'),
  'window.hours': setting(kinds.hours, 'Such as "01:00-05:00". It may cross midnight.'),
  'window.timezone': setting(kinds.timezone, 'Such as Asia/Shanghai. By default UTC.'),
  compaction: setting(kinds.boolean, 'Merges small files and applies deletes.'),
  'compaction.schedule': ownSchedule,
  'compaction.target-size': setting(kinds.size, 'The size of the files to write.'),
  'compaction.min-files': setting(kinds.count, 'The fewest small files in a partition that are worth merging.'),
  'compaction.delete-ratio': setting(kinds.ratio, 'The share of deleted rows from which a file is rewritten.'),
  'compaction.settle': setting(kinds.duration, 'How long new data is left alone.'),
  'compaction.group-size': setting(kinds.size, 'The most input that one job takes.'),
  clustering: setting(kinds.boolean, 'Orders the rows that are rewritten.'),
  'clustering.schedule': ownSchedule,
  'clustering.zorder': setting(kinds.zorder, 'Columns to Z-order by.'),
  'clustering.sort': setting(kinds.sort, 'Columns to sort by, each as "name [asc|desc] [nulls first|last]".'),
  expiry: setting(kinds.boolean, 'Drops old versions, and the files that only they need.'),
  'expiry.schedule': ownSchedule,
  'expiry.older-than': setting(kinds.duration, 'Younger versions are kept.'),
  'expiry.keep-last': setting(kinds.count, 'This many of the newest versions are kept, however old.'),
  'expiry.log-older-than': setting(kinds.duration, "Younger entries of a Delta table's log are kept."),
  orphans: setting(kinds.boolean, 'Moves files that no version names to the trash.'),
  'orphans.schedule': ownSchedule,
  'orphans.older-than': setting(kinds.duration, 'Younger files are left, since a writer may yet commit them.'),
  'orphans.trash': setting(kinds.duration, 'How long trashed files can be restored.'),
};

export type SettingKey = keyof typeof SETTINGS;
export type SettingValue<K extends SettingKey> = ReturnType<(typeof SETTINGS)[K]['kind']['read']>;

/** What one source states. A section's own key is true where the section is declared, and false where it is off. */
export type Settings = { readonly [K in SettingKey]?: SettingValue<K> };

export const SETTING_KEYS = Object.keys(SETTINGS) as SettingKey[];
export const SECTIONS = ['window', 'compaction', 'clustering', 'expiry', 'orphans'] as const;
export type Section = (typeof SECTIONS)[number];

export const kindOf = (key: SettingKey): ValueKind<unknown> => SETTINGS[key].kind;

export const sectionOf = (key: string): Section | undefined =>
  SECTIONS.find((section) => key.startsWith(`${section}.`));

export interface Stated {
  readonly settings: Settings;
  /** Where a key was stated, in words. */
  sourceOf(key: SettingKey): string;
}
