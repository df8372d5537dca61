/** Rows as CSV text (RFC 4180, with line feeds), and the columns that they need. */
import { asBuffer } from '../../../core/base/bytes.ts';
import { jsonText } from '../../../core/message/json-write.ts';
import { getField, NumberText, WholeFloat, type Value, type ValueObject } from '../../../core/message/value.ts';
import { tryParseIso } from '../../../core/time/iso.ts';
import { Timestamp } from '../../../core/time/timestamp.ts';

export interface Style {
  readonly delimiter: string;
  readonly escapeFormulas: boolean;
  readonly formatTime: (time: Timestamp) => string;
}

/** What spreadsheets run, also after spaces that they trim, and in the full-width forms that they accept. */
const FORMULA = /^(?:[\t\r]|\s*[=+\-@＝＋－＠])/;
/** Decimals from a database and cells from a CSV file are text, and a lone sign is a common mark for no value. */
const SIGNED_NUMBER = /^ *[-+](?:[\d.,]+(?:[eE][-+]?\d+)?%? *)?$/;

export class RowWriter {
  /** A zero byte is quoted so that one outside quotes can only be damage: see `wholeLength`. */
  private readonly needsQuotes: RegExp;
  private readonly needsCare: RegExp;

  constructor(private readonly style: Style) {
    const special = `["\\r\\n\\0\\u{${style.delimiter.codePointAt(0)!.toString(16)}}]`;
    this.needsQuotes = new RegExp(special, 'u');
    this.needsCare = new RegExp(`${special}|${FORMULA.source}`, 'u');
  }

  header(columns: readonly string[]): string {
    return ended(columns.map((name) => this.cell(name)).join(this.style.delimiter));
  }

  /** Throws a `Refusal` for a nested value that JSON cannot hold. */
  line(row: ValueObject, columns: readonly string[], times: readonly string[]): string {
    let line = '';
    for (let index = 0; index < columns.length; index++) {
      const name = columns[index]!;
      const value = getField(row, name) ?? null;
      const cell = this.cell(times.length > 0 && times.includes(name) ? this.timeText(value) : textOf(value));
      line = index === 0 ? cell : line + this.style.delimiter + cell;
    }
    return ended(line);
  }

  private cell(text: string): string {
    if (!this.needsCare.test(text)) return text;
    const safe = this.style.escapeFormulas && FORMULA.test(text) && !SIGNED_NUMBER.test(text) ? `'${text}` : text;
    return this.needsQuotes.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
  }

  /** A field that a mapping has made into something other than a time is written as it is. */
  private timeText(value: Value): string {
    const time = typeof value === 'string' ? tryParseIso(value) : value;
    return time instanceof Timestamp ? this.style.formatTime(time) : textOf(value);
  }
}

/** Readers skip a blank line, so a lone empty cell gets quotes. */
function ended(line: string): string {
  return line === '' ? '""\n' : `${line}\n`;
}

function textOf(value: Value): string {
  if (typeof value === 'string') return value;
  if (value === null) return '';
  if (typeof value !== 'object' || value instanceof Timestamp) return value.toString();
  if (value instanceof NumberText) return value.text;
  if (value instanceof WholeFloat) return String(value.value);
  return value instanceof Uint8Array ? asBuffer(value).toString('base64') : jsonText(value);
}

/** `names`, with those that the source declared first and in its order. */
export function inSourceOrder(names: Iterable<string>, declared: readonly string[]): string[] {
  const present = new Set(names);
  return [...new Set([...declared.filter((name) => present.has(name)), ...present])];
}

/** How much of a file that a crash cut short is whole rows. 0 if it has no more than a header. */
export async function wholeLength(chunks: AsyncIterable<Buffer>): Promise<number> {
  const { end, lines } = await countLines(chunks, Infinity);
  return lines > 1 ? end : 0;
}

export async function headerLength(chunks: AsyncIterable<Buffer>): Promise<number> {
  return (await countLines(chunks, 1)).end;
}

async function countLines(chunks: AsyncIterable<Buffer>, most: number): Promise<{ end: number; lines: number }> {
  let [offset, end, lines, quoted] = [0, 0, 0, false];
  reading: for await (const chunk of chunks) {
    for (let index = 0; index < chunk.length; index++) {
      const byte = chunk[index];
      if (byte === 0x22) quoted = !quoted;
      else if (quoted) continue;
      // After a power cut, what was never synced may read as zeros.
      else if (byte === 0 || lines === most) break reading;
      else if (byte === 0x0a) [end, lines] = [offset + index + 1, lines + 1];
    }
    offset += chunk.length;
  }
  return { end, lines };
}
