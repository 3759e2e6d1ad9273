import { LosslessNumber, parse, stringify } from 'lossless-json';

/** What `parseExactJson` gives: integers past 2^53 are bigints, and a decimal that a double would change stays text. */
export type Json = null | boolean | number | bigint | LosslessNumber | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json | undefined;
}

function exactNumber(text: string): number | bigint | LosslessNumber {
  const value = Number(text);
  if (/^-?\d+$/.test(text) && text !== '-0') return Number.isSafeInteger(value) ? value : BigInt(text);
  return String(value) === text ? value : new LosslessNumber(text);
}

/** Parses other engines' JSON so that writing it back changes no number. */
export const parseExactJson = (text: string): Json => parse(text, undefined, exactNumber) as Json;

/** An integer that a double might round. Quotes inside strings are escaped, so most JSON in a string does not match. */
const LONG_NUMBER = /(?:[^\\]"\s*:|[[,])\s*-?\d{16}/;

/** Keeps integers exact, but not always fractions. Much faster than `parseExactJson` where no integer is long. */
export const parseIntegerJson = (text: string): Json =>
  LONG_NUMBER.test(text) ? parseExactJson(text) : (JSON.parse(text) as Json);

/** Writes bigints as bare numbers, as table formats require. */
export const stringifyExactJson = (value: unknown): string => stringify(value) ?? 'null';

export const isJsonObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof LosslessNumber);
