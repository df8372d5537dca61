/** Metadata to and from AMQP's properties and headers. As in Bento, `_` in a key is `-` in a header. */
import { isDeepStrictEqual } from 'node:util';
import type { ConsumeMessage } from 'amqplib';
import { asBuffer } from '../../core/base/bytes.ts';
import { Refusal } from '../../core/base/errors.ts';
import { isRecord } from '../../core/component/fields.ts';
import type { Message, Metadata } from '../../core/message/message.ts';
import { isArray, setField, WholeFloat, type Value } from '../../core/message/value.ts';
import { toText } from '../../languages/bloblang/values.ts';
import { selectMetadata, type KeyFilter } from '../../runtime/net/metadata-filter.ts';
import { textOrBytes } from '../../runtime/net/metadata-text.ts';
import { quoted } from '../broker/output.ts';

export function metadataOf({ fields, properties }: ConsumeMessage): Metadata {
  const metadata: Record<string, Value> = {};
  for (const [name, value] of Object.entries(properties.headers ?? {}))
    flatten(metadata, name.replaceAll('-', '_'), value);
  const add = (key: string, value: unknown): void => flatten(metadata, key, value);
  add('amqp_content_type', properties.contentType);
  add('amqp_content_encoding', properties.contentEncoding);
  add('amqp_delivery_mode', properties.deliveryMode || undefined);
  add('amqp_priority', properties.priority ?? 0);
  add('amqp_correlation_id', properties.correlationId);
  add('amqp_reply_to', properties.replyTo);
  add('amqp_expiration', properties.expiration);
  add('amqp_message_id', properties.messageId);
  add('amqp_timestamp', properties.timestamp);
  add('amqp_type', properties.type);
  add('amqp_user_id', properties.userId);
  add('amqp_app_id', properties.appId);
  add('amqp_consumer_tag', fields.consumerTag);
  add('amqp_delivery_tag', fields.deliveryTag);
  add('amqp_redelivered', fields.redelivered);
  add('amqp_exchange', fields.exchange);
  add('amqp_routing_key', fields.routingKey);
  return metadata;
}

/** All that can become text does, and what is empty is left out. The library marks a timestamp or a decimal with `!`. */
function flatten(metadata: Record<string, Value>, key: string, value: unknown): void {
  if (value === undefined || value === null || value === '') return;
  if (Buffer.isBuffer(value)) return setField(metadata, key, textOrBytes(value));
  if (typeof value !== 'object') return setField(metadata, key, (value as string | number | boolean).toString());
  if (isRecord(value) && value['!'] === 'timestamp' && typeof value.value === 'number') {
    return setField(metadata, key, new Date(value.value * 1000).toJSON()?.replace('.000', '') ?? String(value.value));
  }
  if (isRecord(value) && value['!'] === 'decimal' && isRecord(value.value)) {
    const places = Number(value.value.places) & 0xff;
    const digits = String(value.value.digits).padStart(places + 1, '0');
    return setField(metadata, key, places === 0 ? digits : `${digits.slice(0, -places)}.${digits.slice(-places)}`);
  }
  for (const [name, item] of Object.entries(value)) flatten(metadata, `${key}_${name.replaceAll('-', '_')}`, item);
}

const LONGEST_SHORT_STRING = 255;
/** The library builds all properties in a buffer of 64 KiB. */
const MOST_HEADER_BYTES = 60_000;

export function shortString(what: string, text: string): string {
  if (text.length * 3 > LONGEST_SHORT_STRING && Buffer.byteLength(text) > LONGEST_SHORT_STRING) {
    throw new Refusal(`the ${what} ${quoted(text)} is longer than ${LONGEST_SHORT_STRING} bytes`);
  }
  return text;
}

export function headersFor(message: Message, filter: KeyFilter): Record<string, unknown> {
  const headers = Object.create(null) as Record<string, unknown>;
  let bytes = 0;

  function toField(value: Value): unknown {
    bytes += 9;
    if (value === null || typeof value === 'boolean') return value;
    // The library would choose the smallest type, and clients disagree on what its one-byte type means.
    if (typeof value === 'bigint' ? BigInt.asIntN(64, value) === value : Number.isSafeInteger(value))
      return { '!': 'long', value };
    if (typeof value === 'number' && Number.isFinite(value)) return { '!': 'double', value };
    if (value instanceof WholeFloat) return { '!': 'double', value: value.value };
    if (isArray(value)) return value.map(toField);
    const field = value instanceof Uint8Array ? asBuffer(value) : toText(value);
    bytes += Buffer.byteLength(field);
    return field;
  }

  for (const [key, value] of selectMetadata(message, filter)) {
    // RabbitMQ routes by these two, and closes the channel over anything but a list.
    if ((key === 'CC' || key === 'BCC') && !isArray(value)) throw new Refusal(`the metadata ${key} must be an array`);
    bytes += Buffer.byteLength(key);
    headers[shortString('metadata key', key.replaceAll('_', '-'))] = toField(value);
  }
  if (bytes > MOST_HEADER_BYTES)
    throw new Refusal(`the metadata takes more than ${MOST_HEADER_BYTES} bytes as headers`);
  return headers;
}

/** Whether the server's copy of some headers is of those that `headersFor` made. */
export function sameHeaders(sent: Record<string, unknown>, received: Record<string, unknown>): boolean {
  const asRead = (field: unknown): unknown =>
    Array.isArray(field) ? field.map(asRead) : isRecord(field) && '!' in field ? Number(field.value) : field;
  return isDeepStrictEqual(Object.fromEntries(Object.entries(sent).map(([name, field]) => [name, asRead(field)])), {
    ...received,
  });
}
