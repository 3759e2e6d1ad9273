// A file's columns with every spelling of lists and maps that Parquet has allowed brought to one form.
import { Repetition, type SchemaNode } from '../../codecs/parquet/index.js';

interface Common {
  readonly name: string;
  readonly fieldId: number | undefined;
  readonly optional: boolean;
}

export type StoredLeaf = Common & { readonly kind: 'leaf'; readonly node: SchemaNode };
/** A map is a list of required structs. That changes no level, so the pages stay valid. */
export type Stored =
  | StoredLeaf
  | (Common & { readonly kind: 'struct'; readonly members: readonly Stored[] })
  | (Common & { readonly kind: 'list'; readonly element: Stored });

/** In a two-level list the repeated node is the element itself. These are the format's compatibility rules. */
function wrapsElement(list: SchemaNode, repeated: SchemaNode): boolean {
  const [only, ...others] = repeated.children;
  if (!only || others.length > 0 || only.repetition === Repetition.repeated) return false;
  return repeated.name !== 'array' && repeated.name !== `${list.name}_tuple`;
}

function valueOf(node: SchemaNode, optional: boolean): Stored {
  const common = { name: node.name, fieldId: node.fieldId, optional };
  if (node.physical !== undefined) return { ...common, kind: 'leaf', node };
  const [repeated, ...others] = node.children;
  if (repeated?.repetition === Repetition.repeated && others.length === 0) {
    const kind = node.annotation?.kind;
    if (kind === 'list' && wrapsElement(node, repeated)) {
      return { ...common, kind: 'list', element: normalise(repeated.children[0] as SchemaNode) };
    }
    if (kind === 'list' || kind === 'map' || kind === 'map-entries') {
      return { ...common, kind: 'list', element: valueOf(repeated, false) };
    }
  }
  return { ...common, kind: 'struct', members: node.children.map(normalise) };
}

export function normalise(node: SchemaNode): Stored {
  if (node.repetition !== Repetition.repeated) return valueOf(node, node.repetition === Repetition.optional);
  return { kind: 'list', name: node.name, fieldId: node.fieldId, optional: false, element: valueOf(node, false) };
}

export const hasFieldIds = (nodes: readonly SchemaNode[]): boolean =>
  nodes.some((node) => node.fieldId !== undefined || hasFieldIds(node.children));
