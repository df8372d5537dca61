/** Batches as multipart bodies (RFC 2046, section 5.1). */
import { randomBytes } from 'node:crypto';
import { ByteWriter } from '../../core/base/bytes.ts';
import { Refusal } from '../../core/base/errors.ts';
import type { Headers } from './headers.ts';

export interface Part {
  readonly headers: Headers;
  readonly body: Uint8Array;
}

/** Each part costs far more memory as a message than the few bytes that it can take in a body. */
const MOST_PARTS = 100_000;

export function encodeMultipart(parts: readonly Part[]): { contentType: string; body: Buffer } {
  const boundary = randomBytes(24).toString('hex');
  const out = new ByteWriter();
  for (const { headers, body } of parts) {
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
    out.bytes(Buffer.from(`--${boundary}\r\n${lines.join('')}\r\n`, 'latin1'));
    out.bytes(body);
    out.text('\r\n');
  }
  out.text(`--${boundary}--\r\n`);
  return { contentType: `multipart/form-data; boundary=${boundary}`, body: out.view() };
}

/** The parts of a multipart body, or else the body itself. A body that was cut short is a `Refusal`. */
export function bodyParts(body: Buffer, contentType: string | undefined): Buffer[] {
  if (contentType === undefined || !/^multipart\//i.test(contentType)) return [body];
  const match = /;\s*boundary=(?:"([^"]{1,200})"|([^\s;]{1,200}))/i.exec(contentType);
  if (match === null) throw new Refusal('the multipart Content-Type names no boundary');
  const marker = Buffer.from(`--${match[1] ?? match[2]}`, 'latin1');

  const parts: Buffer[] = [];
  for (let open = nextBoundary(body, marker, 0); !open.isLast;) {
    if (parts.length === MOST_PARTS) throw new Refusal(`the multipart body has more than ${MOST_PARTS} parts`);
    const close = nextBoundary(body, marker, open.end);
    parts.push(contentOf(body.subarray(open.end, close.start), open.newline));
    open = close;
  }
  return parts;
}

interface Boundary {
  readonly start: number;
  /** Just past its line. */
  readonly end: number;
  readonly isLast: boolean;
  /** Bodies written by hand often end their lines with a bare line feed. */
  readonly newline: string;
}

function nextBoundary(body: Buffer, marker: Buffer, from: number): Boundary {
  for (let start = body.indexOf(marker, from); start >= 0; start = body.indexOf(marker, start + marker.length)) {
    if (start > 0 && body[start - 1] !== 0x0a) continue;
    const past = start + marker.length;
    const rest = /^(?:--|[ \t]*(\r?\n))/.exec(body.toString('latin1', past, past + 80));
    if (rest) return { start, end: past + rest[0].length, isLast: rest[1] === undefined, newline: rest[1] ?? '' };
  }
  throw new Refusal('the multipart body ends before its closing boundary');
}

/** `part` runs from its headers to the line break before the next boundary. */
function contentOf(part: Buffer, newline: string): Buffer {
  const hasHeaders = part.toString('latin1', 0, newline.length) !== newline;
  const headersEnd = hasHeaders ? part.indexOf(newline + newline) : -newline.length;
  if (hasHeaders && headersEnd < 0)
    throw new Refusal('a part of the multipart body has no blank line after its headers');
  return part.subarray(headersEnd + 2 * newline.length, part.length - newline.length);
}
