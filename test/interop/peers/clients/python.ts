import { once } from 'node:events';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { stringify } from 'lossless-json';

export interface PeerAddress {
  readonly socket: string;
  /** Where the process's output goes, `print` in scenario code included. */
  readonly log: string;
}

/**
 * Runs `code` as the body of a Python function whose parameters are `args`, and returns its result.
 * Calls may overlap. A `bigint` goes in as an exact int; an int beyond 2^53 comes back as a string.
 */
export type Python = <T = unknown>(code: string, args?: Readonly<Record<string, unknown>>) => Promise<T>;

export function pythonClient({ socket: path, log }: PeerAddress): Python {
  return async <T>(code: string, args = {}) => {
    const socket = connect(path);
    await once(socket, 'connect');
    socket.write(`${stringify({ code, args }, (_key, value) => value ?? null) ?? ''}\n`);
    const body = await text(socket);
    if (!body) throw new Error(`The peer died without an answer: see ${log}`);
    const answer = JSON.parse(body) as { result: T } | { error: string };
    if ('error' in answer) throw new Error(answer.error);
    return answer.result;
  };
}
