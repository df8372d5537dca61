/** Bento's `binary` archive: the number of messages, then each one's length and bytes. Numbers are 32 bits, big-endian. */
import { ByteWriter } from '../../core/base/bytes.ts';
import { Refusal } from '../../core/base/errors.ts';
import { survivesJson } from '../../core/message/json-read.ts';
import type { Batch, DeferredArchive, Message } from '../../core/message/message.ts';
import { compress } from '../compression/index.ts';

export function encodeBinaryArchive(members: Batch): Buffer {
  const out = new ByteWriter();
  out.reserve(4).writeUInt32BE(members.length);
  out.length = 4;
  for (const member of members) {
    const start = out.length;
    out.reserve(4);
    out.length += 4;
    member.writeTo(out);
    out.buffer.writeUInt32BE(out.length - start - 4, start);
  }
  return out.view();
}

/** The payloads, as views of `archive`. */
export function* readBinaryArchive(archive: Buffer): Generator<Buffer> {
  let at = 0;
  const advance = (count: number): number => {
    if (at + count > archive.length) throw malformed();
    return (at += count) - count;
  };
  for (let left = archive.readUInt32BE(advance(4)); left > 0; left--) {
    const start = advance(archive.readUInt32BE(advance(4)));
    yield archive.subarray(start, at);
  }
  if (at < archive.length) throw malformed();
}

function malformed(): Refusal {
  return new Refusal('serialised message bytes were in unexpected format');
}

/** The archive of `members`, to be made when something asks for its bytes. Each member must be `asArchived`. */
export function deferArchive(members: Batch, compression?: DeferredArchive['compression']): DeferredArchive {
  if (compression === undefined) return { encode: () => encodeBinaryArchive(members) };
  return {
    compression,
    encode: () => compress(compression.algorithm, encodeBinaryArchive(members), compression.level),
  };
}

/**
 * The message with a payload that behaves as it would after being written and read again. That is the message itself,
 * unless it holds a value that JSON changes, such as a timestamp. Throws a `Refusal` for one that JSON cannot hold.
 */
export function asArchived(message: Message): Message {
  if (message.raw !== undefined || (message.isStructured && survivesJson(message.value))) return message;
  return message.withPayload(message.bytes);
}
