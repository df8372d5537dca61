/** Scanners that change or unpack the bytes, or regroup what another scanner found. Codecs load on first use. */
import { Refusal } from '../../core/base/errors.ts';
import type { ScannedPage, Scanner } from '../../core/component/contracts.ts';
import { Message } from '../../core/message/message.ts';
import { withFields } from '../../core/message/value.ts';

export function decompressing(algorithm: string, into: Scanner): Scanner {
  return {
    async *scan(chunks, stream) {
      const { decompressStream } = await import('../compression/index.ts');
      yield* into.scan(decompressStream(algorithm, chunks), stream);
    },
  };
}

export function byName(cases: readonly (readonly [{ test(name: string): boolean }, Scanner])[]): Scanner {
  return {
    async *scan(chunks, stream) {
      const chosen = cases.find(([pattern]) => pattern.test(stream.name));
      if (chosen === undefined) throw new Refusal('its name matches no case of the switch scanner');
      yield* chosen[1].scan(chunks, stream);
    },
  };
}

export function tarScanner(maxEntrySize?: number): Scanner {
  return {
    async *scan(chunks, { metadata }) {
      const { streamTar } = await import('../archives/tar.ts');
      for await (const { name, bytes } of streamTar(chunks, maxEntrySize)) {
        yield { messages: [Message.of(bytes, withFields(metadata, { tar_name: name }))] };
      }
    },
  };
}

/** Of UTF-32, UTF-8 and UTF-16; the longer before one that it starts with. */
const MARKS = ['0000feff', 'fffe0000', 'efbbbf', 'feff', 'fffe'].map((hex) => Buffer.from(hex, 'hex'));

export function skippingMarks(into: Scanner): Scanner {
  return { scan: (chunks, stream) => into.scan(withoutMarks(chunks), stream) };
}

async function* withoutMarks(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  let head: Buffer | undefined = Buffer.alloc(0);
  for await (const chunk of chunks) {
    if (head === undefined) {
      yield chunk;
      continue;
    }
    head = afterMarks(Buffer.concat([head, chunk]), false);
    if (mayGrowIntoMark(head)) continue;
    yield head;
    head = undefined;
  }
  if (head !== undefined) yield afterMarks(head, true);
}

function mayGrowIntoMark(bytes: Buffer): boolean {
  return MARKS.some((mark) => bytes.length < mark.length && bytes.equals(mark.subarray(0, bytes.length)));
}

function afterMarks(bytes: Buffer, final: boolean): Buffer {
  for (let rest = bytes; ;) {
    const mark = MARKS.find((candidate) => candidate.equals(rest.subarray(0, candidate.length)));
    if (mark === undefined || (!final && mayGrowIntoMark(rest))) return rest;
    rest = rest.subarray(mark.length);
  }
}

/** A batch ends at an empty message, or once it weighs `limit` bytes. */
export function multipart(from: Scanner, limit: number): Scanner {
  return {
    async *scan(chunks, stream): AsyncGenerator<ScannedPage> {
      let batch: Message[] = [];
      let weight = 0;
      for await (const { messages, badRows } of from.scan(chunks, stream)) {
        if (badRows?.length) yield { messages: [], badRows };
        for (const message of messages) {
          const ends = message.raw?.length === 0;
          if (!ends) batch.push(message);
          weight += message.weight;
          if (batch.length === 0 || (!ends && weight < limit)) continue;
          yield { messages: batch, together: true };
          batch = [];
          weight = 0;
        }
      }
      if (batch.length > 0) yield { messages: batch, together: true };
    },
  };
}
