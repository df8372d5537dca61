import type { Msg, MsgHdrs } from '@nats-io/transport-node';
import { describeError } from '../../base/errors.ts';
import { toText } from '../../bloblang/values.ts';
import type { Logger } from '../../component/context.ts';
import type { Value } from '../../message/value.ts';
import { quoted } from '../output.ts';
import { nats } from './connection.ts';

const HEADER_NAME = /^[!-9;-~]+$/;

/** A line end in a value becomes a space, so that it cannot start another header. */
export function toHeaders(entries: readonly (readonly [string, Value])[], log: Logger): MsgHdrs | undefined {
  if (entries.length === 0) return undefined;
  const headers = new (nats().MsgHdrsImpl)();
  for (const [name, value] of entries) {
    if (!HEADER_NAME.test(name)) log.limited.warn(`left out the header ${quoted(name)}: NATS does not allow that name`);
    else
      headers.headers.set(name, [
        ...(headers.headers.get(name) ?? []),
        toText(value)
          .replace(/[\r\n]/g, ' ')
          .trim(),
      ]);
  }
  return headers;
}

/** The server passes on whatever a publisher wrote, and the library throws at a name that is not valid. */
export function headersOf(received: Msg, log: Logger): MsgHdrs | undefined {
  try {
    return received.headers;
  } catch (error) {
    log.limited.warn(`cannot read the headers of a message on ${received.subject}: ${describeError(error)}`);
    return undefined;
  }
}
