/**
 * Messages to the server, from the chapter "Frontend/Backend Protocol". pg can only send one execution a round trip;
 * with these, a whole transaction is one write. Only the unnamed statement is used, which every pooler allows.
 */
import { ByteWriter, SHORT_TEXT } from '../../../../core/base/bytes.ts';
import { Refusal } from '../../../../core/base/errors.ts';
import { writeNumber } from '../../../../core/message/json-write.ts';
import type { Cell } from '../../driver.ts';
import { argumentText, BYTEA } from './values.ts';

const TAB = 0x09;
const NEWLINE = 0x0a;
const RETURN = 0x0d;
const BACKSLASH = 0x5c;
const MOST_ARGUMENTS = 65_535;

export class Wire {
  private readonly out: ByteWriter;
  private started = 0;

  constructor(capacity?: number) {
    this.out = new ByteWriter(capacity);
  }

  get length(): number {
    return this.out.length;
  }

  bytes(): Buffer {
    return this.out.view();
  }

  query(sql: string): this {
    return this.message('Q', `${checked(sql)}\0`);
  }

  parse(sql: string): this {
    return this.message('P', `\0${checked(sql)}\0\0\0`);
  }

  describe(what: 'statement' | 'result'): this {
    return this.message('D', what === 'statement' ? 'S\0' : 'P\0');
  }

  bind(args: readonly Cell[], types: readonly number[] | undefined): this {
    if (args.length > MOST_ARGUMENTS) throw new Refusal(`a statement takes at most ${MOST_ARGUMENTS} arguments`);
    const { out } = this.begin('B');
    // No names and no format codes, so everything is text.
    out.length = out.reserve(4).writeInt32BE(0, out.length);
    out.length = out.reserve(2).writeUInt16BE(args.length, out.length);
    for (let index = 0; index < args.length; index++) {
      const cell = args[index]!;
      const start = (out.length = out.reserve(4).writeInt32BE(-1, out.length));
      if (cell === null) continue;
      const text = argumentText(cell, types?.[index] === BYTEA);
      if (typeof text === 'string') out.text(text);
      else out.bytes(text);
      out.buffer.writeInt32BE(out.length - start, start - 4);
    }
    out.text('\0\0');
    return this.end();
  }

  execute(): this {
    return this.message('E', '\0\0\0\0\0');
  }

  /** Commits what was executed since the last one, unless any of it failed. */
  sync(): this {
    return this.message('S', '');
  }

  /** Takes rows until the message holds `bytes`, and says whether any may be left. */
  copyData(rows: Iterator<readonly Cell[]>, types: readonly number[], bytes: number): boolean {
    const { out } = this.begin('d');
    let row: IteratorResult<readonly Cell[]> | undefined;
    while (out.length < bytes && !(row = rows.next()).done) {
      const cells = row.value;
      for (let index = 0; index < cells.length; index++) {
        const cell = cells[index]!;
        if (cell === null) out.text('\\N');
        else if (typeof cell === 'number' && Number.isFinite(cell) && types[index] !== BYTEA) writeNumber(out, cell);
        else writeEscaped(out, argumentText(cell, types[index] === BYTEA));
        out.byte(index === cells.length - 1 ? NEWLINE : TAB);
      }
    }
    this.end();
    return !row?.done;
  }

  copyDone(): this {
    return this.message('c', '');
  }

  copyFail(reason: string): this {
    return this.message('f', `${reason}\0`);
  }

  private message(type: string, body: string): this {
    this.begin(type).out.text(body);
    return this.end();
  }

  private begin(type: string): this {
    this.out.reserve(5)[this.out.length] = type.charCodeAt(0);
    this.started = this.out.length + 1;
    this.out.length += 5;
    return this;
  }

  private end(): this {
    this.out.buffer.writeInt32BE(this.out.length - this.started, this.started);
    return this;
  }
}

function checked(sql: string): string {
  if (sql.includes('\0')) throw new Refusal('the text of a query cannot hold a NUL character');
  return sql;
}

const NEEDS_ESCAPE = /[\t\n\r\\]/;

/** In COPY's text format. */
function writeEscaped(out: ByteWriter, text: string | Uint8Array): void {
  if (typeof text === 'string') {
    if (text.length < SHORT_TEXT && writePlain(out, text)) return;
    if (!NEEDS_ESCAPE.test(text)) return out.text(text);
  }
  const bytes = typeof text === 'string' ? Buffer.from(text) : text;
  const buffer = out.reserve(bytes.length * 2);
  for (const byte of bytes) {
    const escape = byte === TAB ? 0x74 : byte === NEWLINE ? 0x6e : byte === RETURN ? 0x72 : byte;
    if (escape !== byte || byte === BACKSLASH) buffer[out.length++] = BACKSLASH;
    buffer[out.length++] = escape;
  }
}

/** Checks and copies in one pass. Writes nothing unless all is printable ASCII. */
function writePlain(out: ByteWriter, text: string): boolean {
  const buffer = out.reserve(text.length);
  const start = out.length;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code < 0x20 || code > 0x7f || code === BACKSLASH) return false;
    buffer[start + index] = code;
  }
  out.length += text.length;
  return true;
}

/** Sent on a connection of its own, it stops the query of the session with this key. */
export function cancelRequest(processId: number, secretKey: number): Buffer {
  const request = Buffer.alloc(16);
  [request.length, 80_877_102, processId, secretKey].forEach((word, index) => request.writeInt32BE(word, index * 4));
  return request;
}
