/** What to do about a failure that lies outside Dredge. Each sentence follows the cause in a message. */
import { hasErrorCode } from './errors.js';

export const UNREACHABLE = 'Check that it is running, and that its address is right and can be reached from here.';

export const DAMAGED =
  'If a writer is still at work on that file, try again. Otherwise restore it from a backup or an earlier version.';

export const isDiskFull = (error: unknown): boolean => hasErrorCode(error, 'ENOSPC', 'EDQUOT');

export function diskAdvice(error: unknown): string | undefined {
  if (isDiskFull(error)) return 'Free some space on that disk, then try again.';
  if (hasErrorCode(error, 'EROFS')) return 'Mount it for writing, or only look, with --dry-run.';
  return hasErrorCode(error, 'EACCES', 'EPERM') ? 'Give the user that runs Dredge access to it.' : undefined;
}

/** For an object store's last answer, once renewing the credentials and retrying have not helped. */
export function storeAdvice(status: number | undefined, isExpired = status === 401): string | undefined {
  if (isExpired) return 'The credentials have expired or are wrong: renew them, then try again.';
  if (status === 403) return 'Check that the credentials are current and allow this: `dredge doctor` tests them.';
  const isBusy = status === 429 || (status !== undefined && status >= 500 && status !== 501);
  return isBusy ? 'The store is overloaded or down, and retries did not help: try again later.' : undefined;
}

export const advised = (cause: string, advice: string | undefined): string =>
  advice === undefined ? cause : `${cause.replace(/\.$/, '')}. ${advice}`;
