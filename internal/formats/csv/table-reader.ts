/**
 * Reads a table from bytes that arrive in any pieces. All that it remembers is its cursor and the layout, so a reader
 * made from those two goes on exactly as this one would. Bytes that it leaves unused must be offered again.
 */
import { Refusal } from '../../core/base/errors.ts';
import { KIB } from '../../core/base/units.ts';
import type { SourceText } from '../../core/message/message.ts';
import type { Value } from '../../core/message/value.ts';
import type { Dialect } from './dialect.ts';
import { byteOrderMark, DecodedLines } from './encoding.ts';
import { findLayout, type Evidence } from './finding/find-layout.ts';
import type { Layout } from './layout.ts';
import { Judge, UNDECIDED, type Outcome } from './judge.ts';
import { CsvParser } from './parser.ts';
import {
  HOLE_PATIENCE_MS,
  KEPT_OF_LONG_RECORD,
  refuseBinary,
  REST_OF_SENT,
  tooLong,
  Unreadable,
  type Cursor,
  type Pause,
  type ReadOptions,
  type RecordSink,
} from './records.ts';
import { sourceText } from './row-recipe.ts';
import { isBlank, Table } from './table.ts';

const LAYOUT_PATIENCE_MS = 1000;
/** A longer run of skipped records is no trailer. */
const LONGEST_TRAILER = 4 * KIB;

export interface TableStart {
  /** That of the table which the cursor is in, if it has been found. */
  readonly layout?: Layout | undefined;
  /** That of the file that this one replaced. */
  readonly previous?: Layout | undefined;
  /** Told of the first table, and of each one with other names that takes its place. */
  readonly onTable?: ((table: Table, before: Table | undefined) => void) | undefined;
}

export class TableReader {
  private judge: Judge | undefined;

  constructor(
    private readonly dialect: Dialect,
    readonly cursor: Cursor,
    private readonly start: TableStart = {},
  ) {
    if (start.layout) this.begin(new Table(start.layout, dialect));
  }

  get table(): Table | undefined {
    return this.judge?.table;
  }

  /** `bytes` start at the cursor, which moves past what is used. Throws `Unreadable` with it at the record at fault. */
  read(bytes: Buffer, options: ReadOptions, sink: RecordSink<Value>): Pause {
    const { cursor, dialect } = this;
    const start = cursor.offset;
    if (start === 0) refuseBinary(bytes);
    const mark = start === 0 ? this.markLength(bytes) : 0;
    const splitCrlf = cursor.after === 'cr' && dialect.encoding.codeAt(bytes, 0) === 0x0a;
    const lead = splitCrlf ? dialect.encoding.unit : mark;
    const body = bytes.subarray(lead);
    const whole = options.final ? body.length : dialect.encoding.wholeLines(body);
    const lines = new DecodedLines(body.subarray(0, whole), dialect.encoding);

    const ends = options.final ? 'for good' : options.waited === undefined ? 'later' : 'for now';
    if (this.judge === undefined) {
      const cramped = body.length - whole > dialect.maxRecordSize;
      const overLimit = cramped || whole > dialect.maxRecordSize;
      const settled = options.final || overLimit || (options.waited ?? 0) >= LAYOUT_PATIENCE_MS;
      const found = this.findTable(lines, { text: lines.text, ends, settled, cramped, previous: this.start.previous });
      if (found !== undefined && overLimit) throw new Unreadable('no table starts within max_record_size');
      if (found !== undefined) return options.final ? 'trailer' : found;
    }
    cursor.offset += lead;
    if (splitCrlf) cursor.after = 'line';
    const pause = this.readRecords(lines, body.length, ends, options, sink);
    if (cursor.offset === start + lead + whole) this.dropLongRest(body.subarray(whole), options, sink);
    return pause;
  }

  private begin(table: Table): void {
    this.judge = new Judge(table, this.dialect, this.cursor, this.start.onTable);
  }

  private markLength(bytes: Buffer): number {
    const mark = byteOrderMark(bytes);
    const { name } = this.dialect.encoding;
    if (mark === undefined || mark.encoding === name) return mark?.length ?? 0;
    throw new Unreadable(`it starts with the byte order mark of ${mark.encoding}, and encoding is ${name}`);
  }

  private findTable(lines: DecodedLines, evidence: Evidence): Pause | undefined {
    if (/^(?:[^\0]\0){2}|^(?:\0[^\0]){2}/.test(lines.text)) {
      throw new Unreadable('every other byte is NUL; if the file is UTF-16, set encoding');
    }
    if (looksBinary(lines.text)) throw new Unreadable('it is a binary file, not text');
    const found = findLayout(evidence, this.dialect);
    const isOver = evidence.ends === 'for good' && found === 'more';
    if (typeof found === 'string' && !(isOver && lines.hasFlaw(0, 1))) return found;
    if (typeof found === 'string' || lines.hasFlaw(0, found.headerLine)) throw this.misfit();
    this.begin(new Table(found, this.dialect));
    this.start.onTable?.(this.table!, undefined);
    return undefined;
  }

  /** `available` counts the bytes of the lines and those after them. */
  private readRecords(
    lines: DecodedLines,
    available: number,
    ends: Evidence['ends'],
    options: ReadOptions,
    sink: RecordSink<Value>,
  ): Pause {
    const { cursor, dialect } = this;
    const { final, waited, skipUntil = 0 } = options;
    const judge = this.judge!;
    const { dataLine } = judge.table.layout;
    const parser = new CsvParser(lines.text, this.table!.maker.recipe);
    const base = cursor.offset;
    const holeMayFill = !final && waited !== undefined && waited < HOLE_PATIENCE_MS;
    let left = options.most ?? Infinity;
    let trailer: Cursor | undefined;
    let source: SourceText | undefined;

    judge.begin(parser, available > dialect.maxRecordSize && ends === 'later' ? 'for now' : ends);
    for (let line = 0; left > 0 && !parser.done; line += parser.lines) {
      if (cursor.line < dataLine || cursor.after === 'sent' || cursor.after === 'dropped') parser.skipLine();
      else parser.read();
      const from = cursor.offset - base;
      const to = lines.byteOf(line + parser.lines, parser.next);
      const wanted = base + to > skipUntil;
      const holed = dialect.tidy && lines.hasNul(parser.start, parser.end);
      const flawed = lines.hasFlaw(line, parser.lines);

      if (parser.open && !final && available - from <= dialect.maxRecordSize) {
        if (!this.rowsFollow(parser)) return 'more';
        if (from > 0 || (waited ?? 0) < (dialect.openQuoteTimeout ?? Infinity)) return 'doubt';
      }
      if (holed && wanted && holeMayFill) return 'doubt';
      if (holed && parser.width > 0 && parser.next > parser.end) sink.hole?.(base + to);

      let outcome: Outcome;
      if (parser.width === 0) {
        if (cursor.after === 'sent' && parser.source.trim() !== '') outcome = new Refusal(REST_OF_SENT);
      } else if (!this.isBlank(parser)) {
        const skipped = dialect.skips?.(parser.source);
        trailer = skipped ? (trailer ?? { ...cursor }) : undefined;
        if (flawed && wanted && !skipped && !holed) throw this.misfit();
        const judged = skipped ? undefined : (this.damageOf(to - from, holed) ?? judge.outcome());
        if (judged === UNDECIDED) return 'more';
        outcome = judged;
      }

      if (outcome instanceof Refusal) {
        const text = flawed ? lines.bytes.subarray(from, to) : parser.source;
        const kept = to - from > dialect.maxRecordSize ? text.slice(0, KEPT_OF_LONG_RECORD) : text;
        if (wanted) sink.bad(kept, outcome.message);
      } else if (outcome !== undefined && wanted) {
        const { recipe } = judge.table.maker;
        if (source?.recipe !== recipe) source = sourceText(recipe, lines.text);
        source.starts.push(parser.start);
        source.ends.push(parser.next);
        sink.row(outcome, source);
        left--;
      }
      this.pass(parser, base + to);
    }
    if (trailer === undefined || base + available - trailer.offset > LONGEST_TRAILER) return 'more';
    Object.assign(cursor, trailer);
    return 'trailer';
  }

  private isBlank({ start, end, problem, cells, width }: CsvParser): boolean {
    return start === end || (this.dialect.tidy && problem === undefined && isBlank(cells, 0, width));
  }

  private damageOf(size: number, holed: boolean): Refusal | undefined {
    if (holed) return new Refusal('the row has NUL bytes, as a crash leaves them');
    return size > this.dialect.maxRecordSize ? new Refusal(this.tooLong()) : undefined;
  }

  /** Moves the cursor past the record, which ends at `offset`. */
  private pass({ text, end, next, lines }: CsvParser, offset: number): void {
    const { cursor } = this;
    cursor.offset = offset;
    cursor.line += next > end ? lines : lines - 1;
    if (next > end) cursor.after = text.charCodeAt(next - 1) === 0x0d ? 'cr' : 'line';
    else if (cursor.after !== 'dropped') cursor.after = 'sent';
  }

  /** An open quote is a mistake, rather than a cell that is being written, only if it is swallowing rows. */
  private rowsFollow({ text, next }: CsvParser): boolean {
    const parser = new CsvParser(text.slice(next), this.table!.maker.recipe);
    while (!parser.done) {
      parser.read();
      if (parser.width >= this.table!.layout.width && parser.start < parser.end) return true;
    }
    return false;
  }

  /** A line that outgrows the limit before it ends is reported once, and then passed over as it comes. */
  private dropLongRest(rest: Buffer, { skipUntil = 0 }: ReadOptions, sink: RecordSink<Value>): void {
    const { cursor, dialect } = this;
    if (cursor.after !== 'dropped') {
      if (rest.length <= dialect.maxRecordSize) return;
      if (cursor.offset + rest.length > skipUntil) sink.bad(rest.subarray(0, KEPT_OF_LONG_RECORD), this.tooLong());
    }
    cursor.offset += rest.length - (rest.length % dialect.encoding.unit);
    cursor.after = 'dropped';
  }

  private tooLong(): string {
    return tooLong('max_record_size', this.dialect.maxRecordSize);
  }

  private misfit(): Unreadable {
    return new Unreadable(`the bytes are not ${this.dialect.encoding.name}; set encoding to what the file is saved in`);
  }
}

/** Text has few control characters. NULs do not count, since a crash leaves them. */
function looksBinary(text: string): boolean {
  const start = text.slice(0, KIB);
  return (start.match(/[\x04-\x08\x0e-\x19]/g)?.length ?? 0) > 4 + start.length / 50;
}
