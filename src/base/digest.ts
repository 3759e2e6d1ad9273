import { createHash } from 'node:crypto';

/** 132 bits, as text. Digests are stored, so this must never change. */
export const digestOf = (content: string | Buffer): string =>
  createHash('sha256').update(content).digest('base64url').slice(0, 22);
