// DuckDB makes every nested field optional, and writes fixed-length values only 16 bytes wide. The columns where the
// table's schema says otherwise get new definition levels or narrower values, page by page.
import { DredgeError, RefusalError } from '../../base/errors.js';
import {
  decodeLevels,
  encodeLevels,
  type Leaf,
  leavesOf,
  type Page,
  Physical,
  Repetition,
  type SchemaNode,
} from '../../codecs/parquet/index.js';
import type { Shape } from './shape.js';
import { holdsValues } from './transcode.js';

export interface ColumnPlan {
  readonly drafted: Leaf;
  readonly wanted: Leaf;
  /** Undefined where DuckDB's pages are right as they are. */
  readonly reframe: ((page: Page) => Page) | undefined;
}

/** For each definition level of the draft, the table's; or the label of the required field that it makes null. */
type LevelMap = readonly (number | string)[];

const DRAFTED_AS = new Map<number | undefined, number>([
  [Physical.fixed, Physical.bytes],
  [Physical.float, Physical.int32],
  [Physical.double, Physical.int64],
]);

const draftMismatch = (label: string) => new DredgeError(`DuckDB wrote ${label} in a form that Dredge does not expect`);

const nullInRequired = (label: string): RefusalError =>
  new RefusalError(`The files hold a null in ${label}, which the table's schema requires`);

function levelMaps(shape: Shape, drafted: SchemaNode | undefined, above: LevelMap, level: number): LevelMap[] {
  if (!drafted) throw draftMismatch(shape.label);
  const map = drafted.repetition === Repetition.optional ? [...above, shape.required ? shape.label : level] : above;
  const defined = level + Number(!shape.required);
  if (shape.kind === 'leaf') return [[...map, defined]];
  if (shape.kind === 'list')
    return levelMaps(shape.element, drafted.children[0]?.children[0], [...map, defined], defined + 1);
  return shape.members.flatMap((member, index) => levelMaps(member, drafted.children[index], map, defined));
}

function relevel(page: Page, map: LevelMap, wanted: Leaf): Buffer {
  const levels = decodeLevels(page.definitions, page.valueCount, map.length - 1);
  const table = Int16Array.from(map, (level) => (typeof level === 'number' ? level : -1));
  for (let index = 0; index < levels.length; index++) {
    const level = table[levels[index] as number] as number;
    if (level < 0) throw nullInRequired(String(map[levels[index] as number]));
    levels[index] = level;
  }
  return wanted.maxDefinition === 0 ? Buffer.alloc(0) : encodeLevels(levels, wanted.maxDefinition);
}

/** Keeps the last `length` bytes of each value, dropping a length prefix or a decimal's sign extension. */
function narrow(values: Buffer, stride: number, length: number, label: string): Buffer {
  if (values.length % stride !== 0) throw draftMismatch(label);
  const output = Buffer.allocUnsafe((values.length / stride) * length);
  for (let from = stride - length, to = 0; to < output.length; from += stride - length) {
    for (const end = to + length; to < end;) output[to++] = values[from++] as number;
  }
  return output;
}

function planColumn(drafted: Leaf | undefined, wanted: Leaf, map: LevelMap): ColumnPlan {
  const label = wanted.path.join('.');
  const { physical, length } = wanted.node;
  if (!drafted || (drafted.node.physical !== physical && drafted.node.physical !== DRAFTED_AS.get(physical))) {
    throw draftMismatch(label);
  }
  const stride = length === undefined ? undefined : (drafted.node.length ?? length + 4);
  const keepsLevels = map.every((level, index) => level === index);
  if (keepsLevels && stride === length) return { drafted, wanted, reframe: undefined };
  const reframe = (page: Page): Page => ({
    ...page,
    definitions: keepsLevels || page.kind === 'dictionary' ? page.definitions : relevel(page, map, wanted),
    values: length && stride && holdsValues(page) ? narrow(page.values, stride, length, label) : page.values,
  });
  return { drafted, wanted, reframe };
}

/** One plan for each leaf. Throws if the draft is not the table's schema in all but what re-framing mends. */
export function planColumns(
  shapes: readonly Shape[],
  drafted: readonly SchemaNode[],
  wanted: readonly SchemaNode[],
): ColumnPlan[] {
  const maps = shapes.flatMap((shape, index) => levelMaps(shape, drafted[index], [], 0));
  const draftedLeaves = leavesOf(drafted);
  return leavesOf(wanted).map((leaf, index) => planColumn(draftedLeaves[index], leaf, maps[index] as LevelMap));
}
