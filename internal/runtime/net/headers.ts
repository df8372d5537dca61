/** HTTP headers to and from text. On the wire they are UTF-8, which Node and undici hold as one character a byte. */
import { isUtf8 } from 'node:buffer';
import { z } from 'zod';
import { Refusal } from '../../core/base/errors.ts';
import type { Interpolation } from '../../core/component/expressions.ts';
import { interpolation } from '../../core/component/fields.ts';
import type { Batch, Message } from '../../core/message/message.ts';
import { selectMetadata, type KeyFilter } from './metadata-filter.ts';
import { metadataText } from './metadata-text.ts';

/** Ready to send, by canonical name. */
export type Headers = Record<string, string>;

export const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const NOT_PRINTABLE_ASCII = /[^ -~]/;
const CONTROL = /[\0-\x08\n-\x1f\x7f]/;

/** These describe one connection or the framing of one body, so a value from elsewhere would be a lie. */
const FRAMING = new Set(['Connection', 'Content-Length', 'Expect', 'Keep-Alive', 'Transfer-Encoding', 'Upgrade']);

/** `content-type` as `Content-Type`. */
export function canonicalName(name: string): string {
  return name.toLowerCase().replace(/(?:^|-)[a-z]/g, (start) => start.toUpperCase());
}

/** Refuses text that would end the header and start another. */
export function encodeHeader(name: string, text: string): string {
  if (!NOT_PRINTABLE_ASCII.test(text)) return text;
  if (CONTROL.test(text)) throw new Refusal(`the header ${name} would hold a line break or control character`);
  return Buffer.from(text).toString('latin1');
}

/** What is not UTF-8 is read as Latin-1, which HTTP once prescribed and which loses no byte. */
export function decodeHeader(value: string): string {
  if (!NOT_PRINTABLE_ASCII.test(value)) return value;
  const bytes = Buffer.from(value, 'latin1');
  return isUtf8(bytes) ? bytes.toString() : value;
}

export type HeaderTemplates = readonly (readonly [name: string, value: Interpolation])[];

export const headerTemplates = z
  .record(z.string().regex(TOKEN, 'this is not the name of a header'), interpolation)
  .transform((written): HeaderTemplates =>
    Object.entries(written)
      .map(([name, value]) => [canonicalName(name), value] as const)
      .filter(([name]) => !FRAMING.has(name)),
  );

export function addHeaders(headers: Headers, templates: HeaderTemplates, batch: Batch, index: number): Headers {
  for (const [name, value] of templates) headers[name] = encodeHeader(name, value.text(batch, index));
  return headers;
}

export function addMetadataHeaders(headers: Headers, message: Message, filter: KeyFilter): Headers {
  for (const [key, value] of selectMetadata(message, filter)) {
    if (!TOKEN.test(key)) throw new Refusal(`the metadata key ${JSON.stringify(key)} cannot be the name of a header`);
    const name = canonicalName(key);
    if (!FRAMING.has(name) && name !== 'Host') headers[name] = encodeHeader(name, metadataText(key, value));
  }
  return headers;
}

export function firstValue(header: string | readonly string[] | undefined): string | undefined {
  return typeof header === 'string' ? header : header?.[0];
}
