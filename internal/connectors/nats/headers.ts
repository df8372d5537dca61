import type { Msg, MsgHdrs } from '@nats-io/transport-node';
import { describeError, Refusal } from '../../core/base/errors.ts';
import type { Message } from '../../core/message/message.ts';
import type { Value } from '../../core/message/value.ts';
import { metadataText } from '../../runtime/net/metadata-text.ts';
import { quoted } from '../broker/output.ts';
import { nats } from './connection.ts';

const HEADER_NAME = /^[!-9;-~]+$/;

/** Throws a `Refusal` for what a header cannot hold. */
export function toHeaders(entries: readonly (readonly [string, Value])[]): MsgHdrs | undefined {
  if (entries.length === 0) return undefined;
  const headers = new (nats().MsgHdrsImpl)();
  for (const [name, value] of entries) {
    if (!HEADER_NAME.test(name)) throw new Refusal(`NATS does not allow a header to be named ${quoted(name)}`);
    const text = metadataText(name, value).trim();
    if (/[\r\n]/.test(text)) throw new Refusal(`the header ${quoted(name)} would hold a line break`);
    headers.headers.set(name, [...(headers.headers.get(name) ?? []), text]);
  }
  return headers;
}

export interface ReceivedHeaders {
  readonly headers?: MsgHdrs | undefined;
  readonly problem?: string;
}

/** The server passes on whatever a publisher wrote, and the library throws at a name that is not valid. */
export function headersOf(received: Msg): ReceivedHeaders {
  try {
    return { headers: received.headers };
  } catch (error) {
    return { problem: `cannot read the headers of a message on ${received.subject}: ${describeError(error)}` };
  }
}

/** A message that lacks its headers must not pass for one that had none. */
export function flaggedIf(problem: string | undefined, message: Message): Message {
  return problem === undefined ? message : message.withError(problem);
}
