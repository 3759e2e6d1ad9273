import { DAY } from '../../base/units.js';
import type { PrimitiveType, Scalar } from '../../table/schema.js';

/** Digits as an integer of `scale` decimal places. Undefined if that would round. */
function unscaled(text: string, scale: number): bigint | undefined {
  const [, sign = '', whole, fraction = ''] = /^([-+]?)(?=\.?\d)(\d*)(?:\.(\d*))?$/.exec(text) ?? [];
  if (whole === undefined || /[1-9]/.test(fraction.slice(scale))) return undefined;
  return BigInt(`${sign}0${whole}${fraction.slice(0, scale).padEnd(scale, '0')}`);
}

function epochDay(text: string): number | undefined {
  const ms = /^\d{4}-\d\d-\d\d$/.test(text) ? Date.parse(text) : NaN;
  return !Number.isNaN(ms) && new Date(ms).toISOString().startsWith(text) ? ms / DAY : undefined;
}

function timeOfDay(text: string, scale: number): bigint | undefined {
  const [, hours, minutes, seconds = '0'] = /^([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?$/.exec(text) ?? [];
  const fraction = hours === undefined ? undefined : unscaled(seconds, scale);
  if (fraction === undefined) return undefined;
  return BigInt(Number(hours) * 3600 + Number(minutes) * 60) * 10n ** BigInt(scale) + fraction;
}

function timestamp(text: string, scale: number): bigint | undefined {
  const [, date = '', clock = '00:00', sign, hours = '0', minutes = '0'] =
    /^([\d-]{10})(?:[T ]([\d:.]+) ?(?:Z|([-+])(\d\d):?(\d\d)?)?)?$/i.exec(text) ?? [];
  const day = epochDay(date);
  const time = timeOfDay(clock, scale);
  if (day === undefined || time === undefined) return undefined;
  const offsetSeconds = (sign === '-' ? -1 : 1) * (Number(hours) * 3600 + Number(minutes) * 60);
  return BigInt(day * 86_400 - offsetSeconds) * 10n ** BigInt(scale) + time;
}

/** A literal as a value of a column's type, or undefined if it is none. Times with no offset are UTC. */
export function typedLiteral(text: string, type: PrimitiveType): Scalar | undefined {
  switch (type.kind) {
    case 'string':
      return text;
    case 'boolean':
      return /^(true|false)$/i.test(text) ? text.toLowerCase() === 'true' : undefined;
    case 'byte':
    case 'short':
    case 'int':
      return unscaled(text, 0) === undefined ? undefined : Number(text) + 0;
    case 'long':
      return unscaled(text, 0);
    case 'decimal':
      return unscaled(text, type.scale);
    case 'float':
    case 'double': {
      const value = text.trim() === '' ? NaN : Number(text);
      if (Number.isNaN(value)) return undefined;
      return type.kind === 'float' ? Math.fround(value) : value;
    }
    case 'date':
      return epochDay(text);
    case 'time':
      return timeOfDay(text, 6);
    case 'timestamp':
      return timestamp(text, type.unit === 'nanos' ? 9 : 6);
    case 'uuid':
    case 'fixed':
    case 'binary': {
      const hex = text.replaceAll('-', '');
      return /^([\da-f]{2})*$/i.test(hex) ? Buffer.from(hex, 'hex') : undefined;
    }
  }
}
