import { isJsonObject, type Json, type JsonObject } from './json.js';

// Lenient views of parsed metadata, for keys that writers may leave out or set to null.

export const objectsIn = (value: Json | undefined): JsonObject[] =>
  Array.isArray(value) ? value.filter(isJsonObject) : [];

export const objectOf = (value: Json | undefined): JsonObject => (isJsonObject(value) ? value : {});

export const textOf = (value: Json | undefined): string | undefined => (typeof value === 'string' ? value : undefined);

export const numberOf = (value: Json | undefined): number | undefined =>
  typeof value === 'number' || typeof value === 'bigint' ? Number(value) : undefined;

export const longOf = (value: Json | undefined): bigint | undefined =>
  typeof value === 'bigint' || (typeof value === 'number' && Number.isInteger(value)) ? BigInt(value) : undefined;

/** Some writers put numbers and booleans where the format wants strings. */
export function textsOf(value: Json | undefined): Record<string, string> {
  const entries = Object.entries(objectOf(value)).flatMap(([key, item]): [string, string][] =>
    item === undefined || typeof item === 'object' ? [] : [[key, String(item)]],
  );
  return Object.fromEntries(entries);
}

/** For keys that must be there. The caller adds the file's name to the error. */
export function needed<T>(value: T | undefined, what: string): T {
  if (value === undefined) throw new Error(`${what} is missing or has the wrong type`);
  return value;
}
