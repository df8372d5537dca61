/** Metadata to and from the text of a protocol. Decoding bytes that are not UTF-8 would turn them into U+FFFD. */
import { isUtf8 } from 'node:buffer';
import { Refusal } from '../../core/base/errors.ts';
import type { Value } from '../../core/message/value.ts';
import { toText } from '../../languages/bloblang/values.ts';

export function textOrBytes(bytes: Buffer): string | Buffer {
  return isUtf8(bytes) ? bytes.toString() : bytes;
}

/** For a header that holds only text. */
export function metadataText(key: string, value: Value): string {
  if (value instanceof Uint8Array && !isUtf8(value))
    throw new Refusal(`the metadata ${JSON.stringify(key)} is not UTF-8; encode it, or leave it out`);
  return toText(value);
}
