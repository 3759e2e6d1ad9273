// Digests are stored, so neither of these may ever change.
import { createHash } from 'node:crypto';

/** 132 bits, as text. */
export const digestOf = (content: string | Buffer): string =>
  createHash('sha256').update(content).digest('base64url').slice(0, 22);

/** 128 bits, in digits that also do for a file name where case is ignored. */
export const hexDigestOf = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 32);
