/** Stored messages as the commands show them. */
import { isUtf8 } from 'node:buffer';
import type { Batch, Message } from '../../core/message/message.ts';
import type { ValueObject } from '../../core/message/value.ts';
import { asJson, harmless } from './terminal.ts';

/** An archive that is stored as its members is shown as them. */
export function unpacked(batch: Batch): Batch {
  return batch.flatMap((message) => (message.archive?.deferred ? unpacked(message.archive.members) : message));
}

export function messageFacts(message: Message): ValueObject {
  return {
    ...payloadOf(message),
    metadata: message.metadata,
    ...(message.error !== undefined && { error: message.error }),
  };
}

export function messageLines(message: Message): string[] {
  const { payload, payload_base64 } = payloadOf(message);
  const lines = [`  payload   ${payload ?? `(base64) ${payload_base64}`}`];
  if (Object.keys(message.metadata).length > 0) lines.push(`  metadata  ${asJson(message.metadata)}`);
  if (message.error !== undefined) lines.push(`  error     ${message.error}`);
  return lines.map(harmless);
}

function payloadOf(message: Message): { payload?: string; payload_base64?: string } {
  if (message.isStructured) return { payload: asJson(message.value) };
  if (typeof message.raw === 'string' || isUtf8(message.bytes)) return { payload: message.text };
  return { payload_base64: message.bytes.toString('base64') };
}
