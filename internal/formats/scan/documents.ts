import { isUtf8 } from 'node:buffer';
import { Refusal } from '../../core/base/errors.ts';
import type { Scanner } from '../../core/component/contracts.ts';
import { parseJson } from '../../core/message/json-read.ts';
import { Message, type Metadata } from '../../core/message/message.ts';
import { badRow, tooLong } from '../csv/records.ts';
import { cuttingScanner, payloadOf, type Page } from './cutting.ts';

const LF = 0x0a;
const SPACE = 0x20;
const QUOTE = 0x22;
const BACKSLASH = 0x5c;
/** Setting this bit turns a square bracket into a curly one. */
const CURLY = 0x20;
const OPEN = 0x7b;
const CLOSE = 0x7d;

/** Finds where a JSON document ends by its brackets and quotes alone, and remembers how far it got. */
class DocumentEnd {
  private looked = 0;
  private depth = 0;
  private inString = false;

  /** The end of the document that starts at `start`, or -1 if the bytes end first. */
  find(bytes: Buffer, start: number): number {
    let { depth, inString } = this;
    let at = start + this.looked;
    const first = bytes[start]!;
    const isBare = first !== QUOTE && (first | CURLY) !== OPEN;
    for (; at < bytes.length; at++) {
      const byte = bytes[at]!;
      if (inString) {
        if (byte === BACKSLASH) at++;
        // No string holds a line end, so a document that was cut off there takes no others with it.
        else if (byte === LF) return this.found(at);
        else if (byte === QUOTE && depth === 0) return this.found(at + 1);
        else if (byte === QUOTE) inString = false;
      } else if (isBare) {
        if (byte <= SPACE || byte === QUOTE || (byte | CURLY) === OPEN) return this.found(at);
      } else if (byte === QUOTE) {
        inString = true;
      } else if ((byte | CURLY) === OPEN) {
        depth++;
      } else if ((byte | CURLY) === CLOSE && --depth === 0) {
        return this.found(at + 1);
      }
    }
    Object.assign(this, { looked: at - start, depth, inString });
    return -1;
  }

  private found(end: number): number {
    this.looked = this.depth = 0;
    this.inString = false;
    return end;
  }
}

export function documentScanner(limit: number, component: string): Scanner {
  function add(bytes: Buffer, valid: boolean, metadata: Metadata, offset: number, page: Page): void {
    try {
      if (!valid && !isUtf8(bytes)) throw new Refusal('the document is not UTF-8');
      page.messages.push(Message.ofValue(parseJson(bytes.toString()), metadata));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      page.badRows.push(badRow(payloadOf(bytes), error.message, { ...metadata, offset }, component));
    }
  }

  return cuttingScanner(({ metadata }) => {
    const ends = new DocumentEnd();
    let passed = 0;
    return (bytes, final, page) => {
      let start = 0;
      let valid: boolean | undefined;
      for (;;) {
        while (start < bytes.length && bytes[start]! <= SPACE) start++;
        if (start === bytes.length) break;
        const found = ends.find(bytes, start);
        const end = found < 0 ? bytes.length : found;
        if (end - start > limit) throw new Refusal(tooLong('max_size', limit));
        if (found < 0 && !final) break;
        add(bytes.subarray(start, end), (valid ??= isUtf8(bytes)), metadata, passed + start, page);
        start = end;
      }
      passed += start;
      return start;
    };
  });
}
