import { isUtf8 } from 'node:buffer';
import { KIB, MIB } from '../../core/base/units.ts';
import type { Scanner } from '../../core/component/contracts.ts';
import { Message } from '../../core/message/message.ts';
import { badRow, KEPT_OF_LONG_RECORD, tooLong } from '../csv/records.ts';
import { cuttingScanner, payloadOf, type Page } from './cutting.ts';

export const DEFAULT_LINE_LIMIT = 16 * MIB;

export interface LineOptions {
  /** Empty for LF or CRLF. */
  readonly delimiter: string;
  readonly limit: number;
  /** The field that sets the limit. */
  readonly limitField: string;
  readonly omitEmpty: boolean;
  readonly component: string;
}

type AsPayload = (content: Buffer) => string | Buffer;

const CR = 0x0d;
/** From this length, lines stay bytes: decoding one costs more than a view of it does, and may never be needed. */
const LONG_LINE = 4 * KIB;

export function lineScanner({ delimiter, limit, limitField, omitEmpty, component }: LineOptions): Scanner {
  const dropsCr = delimiter === '';
  const separator = delimiter || '\n';
  const mark = Buffer.from(separator);

  return cuttingScanner(({ metadata }) => {
    let line = 1;
    /** How many of the held bytes are known to start no delimiter. */
    let searched = 0;
    let dropping = false;

    function refuse(bytes: Buffer, page: Page): void {
      const text = bytes.subarray(0, KEPT_OF_LONG_RECORD);
      page.badRows.push(badRow(text, tooLong(limitField, limit), { ...metadata, line }, component));
    }

    function addOne(bytes: Buffer, page: Page, asPayload: AsPayload): void {
      const content = dropsCr && bytes.at(-1) === CR ? bytes.subarray(0, -1) : bytes;
      if (dropping) dropping = false;
      else if (content.length > limit) refuse(content, page);
      else if (content.length > 0 || !omitEmpty) page.messages.push(Message.of(asPayload(content), metadata));
      line++;
    }

    function addEach(lines: Buffer, page: Page, asPayload: AsPayload): void {
      for (let start = 0, end; start < lines.length; start = end + mark.length) {
        end = lines.indexOf(mark, start);
        addOne(lines.subarray(start, end), page, asPayload);
      }
    }

    function addText(text: string, { messages }: Page): void {
      for (let start = 0, end; start < text.length; start = end + separator.length, line++) {
        end = text.indexOf(separator, start);
        const stop = dropsCr && end > start && text.charCodeAt(end - 1) === CR ? end - 1 : end;
        if (stop > start || !omitEmpty) messages.push(Message.of(text.slice(start, stop), metadata));
      }
    }

    /** How many of the bytes are whole lines. A longer delimiter may overlap itself, so it is sought from the front. */
    function wholeLines(bytes: Buffer): number {
      let whole = 0;
      for (let at = bytes.indexOf(mark, searched); at >= 0; at = bytes.indexOf(mark, whole)) {
        whole = mark.length === 1 ? bytes.lastIndexOf(mark[0]!) + 1 : at + mark.length;
      }
      return whole;
    }

    return (bytes, final, page) => {
      let used = wholeLines(bytes);
      const lines = bytes.subarray(0, used);
      if (lines.indexOf(mark) >= LONG_LINE) addEach(lines, page, (view) => view);
      else if (!dropping && used <= limit && isUtf8(lines)) addText(lines.toString(), page);
      else addEach(lines, page, payloadOf);
      const rest = bytes.subarray(used);
      searched = Math.max(0, rest.length - mark.length + 1);
      if (final && rest.length > 0) {
        addOne(rest, page, payloadOf);
      } else if (dropping || searched > limit + 1) {
        if (!dropping) refuse(rest, page);
        dropping = true;
        used += searched;
        searched = 0;
      }
      return used;
    };
  });
}
