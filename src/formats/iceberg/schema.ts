import { messageOf } from '../../base/errors.js';
import { parseExactJson, type Json, type JsonObject } from '../../base/json.js';
import { isPrimitive, type ColumnType, type Field } from '../../table/schema.js';
import { needed, numberOf, objectOf, objectsIn, textOf } from './json-values.js';
import { parseJsonValue } from './single-values.js';

export interface Schema {
  readonly id: number;
  readonly json: JsonObject;
  readonly fields: readonly Field[];
  /** What a rewrite could not carry, in words. Such columns still appear in `fields`, for inspection. */
  readonly unsupported: readonly string[];
}

interface Parsing {
  readonly aliases: Map<number, string[]>;
  readonly unsupported: string[];
}

const PLAIN_TYPES = [
  'boolean',
  'int',
  'long',
  'float',
  'double',
  'date',
  'time',
  'string',
  'uuid',
  'binary',
  'variant',
] as const;

export function parseSchema(json: JsonObject, nameMapping?: string): Schema {
  const parsing: Parsing = { aliases: new Map(), unsupported: [] };
  try {
    if (nameMapping) collectAliases(parseExactJson(nameMapping), parsing.aliases);
  } catch (error) {
    parsing.unsupported.push(`schema.name-mapping.default does not parse: ${messageOf(error)}`);
  }
  const fields = structFields(json, parsing);
  return { id: numberOf(json['schema-id']) ?? 0, json, fields, unsupported: parsing.unsupported };
}

function collectAliases(mappings: Json | undefined, aliases: Map<number, string[]>): void {
  for (const { 'field-id': id, names, fields } of objectsIn(mappings)) {
    if (typeof id === 'number' && Array.isArray(names))
      aliases.set(
        id,
        names.flatMap((name) => textOf(name) ?? []),
      );
    collectAliases(fields, aliases);
  }
}

function structFields({ fields }: JsonObject, parsing: Parsing): Field[] {
  if (!Array.isArray(fields)) throw new Error('a schema has no fields');
  return fields.map((field) => parseField(objectOf(field), parsing));
}

function parseField(json: JsonObject, parsing: Parsing): Field {
  const name = needed(textOf(json.name), 'the name of a column');
  const id = needed(numberOf(json.id), `the id of column "${name}"`);
  const field: Field = {
    id,
    name,
    type: parseType(needed(json.type, `the type of column "${name}"`), name, parsing),
    required: json.required === true,
    storedName: name,
    storedId: id,
    aliases: parsing.aliases.get(id) ?? [],
  };
  const initialDefault = json['initial-default'] ?? null;
  if (initialDefault === null) return field;
  try {
    if (!isPrimitive(field)) throw new Error('only primitive defaults are supported');
    return { ...field, initialDefault: parseJsonValue(field.type, initialDefault) };
  } catch (error) {
    parsing.unsupported.push(`the initial-default of column "${name}" cannot be read: ${messageOf(error)}`);
    return field;
  }
}

function parseType(json: Json, column: string, parsing: Parsing): ColumnType {
  const nested = objectOf(json);
  const part = (name: string, required = nested[`${name}-required`]): Field =>
    parseField({ id: nested[`${name}-id`], name, type: nested[name], required }, parsing);
  if (nested.type === 'struct') return { kind: 'struct', fields: structFields(nested, parsing) };
  if (nested.type === 'list') return { kind: 'list', element: part('element') };
  if (nested.type === 'map') return { kind: 'map', key: part('key', true), value: part('value') };
  const name = textOf(json) ?? textOf(nested.type) ?? '';
  const type = namedType(name.toLowerCase());
  if (!type) parsing.unsupported.push(`column "${column}" has the type ${name}, which Dredge cannot rewrite`);
  return type ?? { kind: 'binary' };
}

function namedType(name: string): ColumnType | undefined {
  const kind = PLAIN_TYPES.find((plain) => plain === name);
  if (kind) return { kind };
  const timestamp = /^timestamp(tz)?(_ns)?$/.exec(name);
  if (timestamp) return { kind: 'timestamp', utc: !!timestamp[1], unit: timestamp[2] ? 'nanos' : 'micros' };
  const decimal = /^decimal\(\s*(\d+)\s*,\s*(\d+)\s*\)$/.exec(name);
  if (decimal) return { kind: 'decimal', precision: Number(decimal[1]), scale: Number(decimal[2]) };
  const fixed = /^fixed\[\s*(\d+)\s*\]$/.exec(name);
  return fixed ? { kind: 'fixed', length: Number(fixed[1]) } : undefined;
}
