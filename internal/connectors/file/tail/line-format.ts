/** Plain lines, which end with LF or CRLF and may hold any bytes. */
import { isAscii } from 'node:buffer';
import { Message } from '../../../core/message/message.ts';
import type { Value } from '../../../core/message/value.ts';
import {
  HOLE_PATIENCE_MS,
  KEPT_OF_LONG_RECORD,
  refuseBinary,
  REST_OF_SENT,
  tooLong,
  type Cursor,
  type Pause,
  type ReadOptions,
  type RecordSink,
} from '../../../formats/csv/records.ts';
import { payloadOf } from '../../../formats/scan/cutting.ts';
import type { Format } from './settings.ts';

const LF = 0x0a;
const CR = 0x0d;

export function lineFormat(limit: number): Format {
  return {
    name: 'file_tail',
    settings: '',
    unit: 1,
    overwriteAdvice: '',
    inspector: 'file',
    keyed: false,
    reader: ({ cursor }) => ({
      read: (bytes, options, sink) => readLines(bytes, cursor, limit, options, sink),
      layout: () => true,
    }),
    message: (row, path, { line, offset }, identity) =>
      Message.of(
        row as string | Uint8Array,
        {
          file_tail_path: path,
          file_tail_position: String(offset),
          path,
          line: Number.isNaN(line) ? null : line,
          row_id: identity.name!,
        },
        identity,
      ),
  };
}

function readLines(bytes: Buffer, cursor: Cursor, limit: number, options: ReadOptions, sink: RecordSink<Value>): Pause {
  const { final, waited = Infinity, skipUntil = 0 } = options;
  const base = cursor.offset;
  if (base === 0) refuseBinary(bytes);
  // One character for each byte, so that places in the text are places in the bytes.
  const text = bytes.toString('latin1');
  const ascii = isAscii(bytes);
  let nul = bytes.indexOf(0);
  for (let start = 0, left = options.most ?? Infinity; start < text.length && left > 0; start = cursor.offset - base) {
    const lineEnd = text.indexOf('\n', start);
    const ended = lineEnd >= 0;
    const next = ended ? lineEnd + 1 : text.length;
    let end = next;
    while (end > start && (bytes[end - 1] === LF || bytes[end - 1] === CR)) end--;
    const overLimit = (ended ? end : next - 1) - start > limit;
    if (!ended && !final && !overLimit && cursor.after !== 'dropped') break;
    if (nul >= 0 && nul < start) nul = bytes.indexOf(0, start);
    if (nul >= start && nul < end) {
      if (!final && waited < HOLE_PATIENCE_MS) return 'doubt';
      if (ended && cursor.after === 'line') sink.hole?.(base + next);
    }

    if (end === start || cursor.after === 'dropped' || base + next <= skipUntil) {
      // Nothing to report.
    } else if (overLimit) {
      sink.bad(bytes.subarray(start, Math.min(end, start + KEPT_OF_LONG_RECORD)), tooLong('max_record_size', limit));
    } else if (cursor.after === 'sent') {
      sink.bad(bytes.subarray(start, end), REST_OF_SENT);
    } else {
      sink.row(ascii ? text.slice(start, end) : payloadOf(bytes.subarray(start, end)));
      left--;
    }
    cursor.offset = base + next;
    if (ended) cursor.line++;
    cursor.after = ended ? 'line' : overLimit || cursor.after === 'dropped' ? 'dropped' : 'sent';
  }
  return 'more';
}
