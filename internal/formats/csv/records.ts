/** What the readers of tables and of plain lines share: they take bytes from a cursor on, and report whole records. */
import { ExpectedError } from '../../core/base/errors.ts';
import { KIB } from '../../core/base/units.ts';
import type { DeadLetter } from '../../core/component/transaction.ts';
import { withPlace, type Identity } from '../../core/message/identity.ts';
import { Message, type Metadata, type SourceText } from '../../core/message/message.ts';
import type { Value } from '../../core/message/value.ts';
import { binaryFormat, GZIP } from '../binary.ts';

export interface Cursor {
  /** The first byte that has not been dealt with. */
  offset: number;
  /** The line that it is on, from 1; NaN if the lines before it were never counted. */
  line: number;
  /**
   * What came just before, where that bears on the next bytes: a whole line, a CR that an LF may still follow, a record
   * that was sent without its line end, or part of one that is being passed over.
   */
  after: 'line' | 'cr' | 'sent' | 'dropped';
}

export function startOfFile(): Cursor {
  return { offset: 0, line: 1, after: 'line' };
}

/** While one of these runs, the reader's cursor is at the start of that record. */
export interface RecordSink<Row> {
  /** A row of a table is the last so far of its `source`. */
  row(row: Row, source?: SourceText): void;
  bad(text: string | Uint8Array, reason: string): void;
  /** The record, which ends at this offset, has NULs and is about to be passed. */
  readonly hole?: ((end: number) => void) | undefined;
}

export interface ReadOptions {
  /** Nothing follows these bytes, so a record with no line end is complete. */
  readonly final: boolean;
  /** Most rows to report. */
  readonly most?: number;
  /** For a file that is being written: how long the record at the cursor has been waited for, in milliseconds. */
  readonly waited?: number;
  /** Records that end at or before this offset are passed over, not reported. */
  readonly skipUntil?: number;
}

/** Why a reader left bytes unused. */
export type Pause =
  /** They are not a whole record yet, or enough rows were reported. */
  | 'more'
  /** They will be read differently once they have been waited for long enough. */
  | 'doubt'
  /** They are a trailer that the writer may overwrite, and no data. */
  | 'trailer';

/** The file cannot be read past the cursor with these settings. The message names the field that would help. */
export class Unreadable extends ExpectedError {}

/** `start` is the first bytes of a file. */
export function refuseBinary(start: Buffer): void {
  const format = binaryFormat(start);
  if (format === undefined) return;
  const advice =
    format === GZIP
      ? 'read it with csv_tail, or with file and the decompress scanner'
      : 'leave it out of the paths, or save it as text';
  throw new Unreadable(`it is ${format}, not text; ${advice}`);
}

/** A writer may fill NULs in a moment later, and a network share may show them for bytes that it has yet to fetch. */
export const HOLE_PATIENCE_MS = 1000;

/** How much of a record that is over its limit goes into the dead letter. */
export const KEPT_OF_LONG_RECORD = 64 * KIB;

export const REST_OF_SENT = 'this text was added to a line that had already been sent without its line end';

const TOO_LONG = 'the record is longer than';

export function tooLong(field: string, limit: number): string {
  return `${TOO_LONG} ${field} (${limit} bytes)`;
}

/** Whether a bad row with this reason holds only part of its record. */
export function isPartial(reason: string): boolean {
  return reason === REST_OF_SENT || reason.startsWith(TOO_LONG);
}

/** The bytes are copied, since readers reuse theirs. */
export function badRow(text: string | Uint8Array, reason: string, metadata: Metadata, component: string): DeadLetter {
  const message = Message.of(typeof text === 'string' ? text : Buffer.from(text), metadata);
  return { batch: [message], reason, stage: 'input', component };
}

/** Where an `Unreadable` was met, and why. */
export function explainStop({ offset, line }: Cursor, error: Error): string {
  return `${Number.isNaN(line) ? `offset ${offset}` : `line ${line} (offset ${offset})`}: ${error.message}`;
}

/** The message for a row that a sink has just been given. */
export function rowMessage(
  row: Value,
  metadata: Metadata | undefined,
  identity: Identity,
  source?: SourceText,
): Message {
  return Message.ofRow(row, metadata, identity, source, source ? source.starts.length - 1 : 0);
}

/** The metadata of a row of a file that is followed. */
export function followedRow(path: string, line: number | null, row_id: string): Metadata {
  return { path, line, row_id };
}

/** Where the rows of one text stand in a file that is followed. Each `row_id` is `idStart` and the row's offset. */
export class FollowedPlaces {
  private readonly lines: (number | null)[] = [];
  private readonly offsets: number[] = [];

  constructor(
    private readonly path: string,
    private readonly idStart: string,
  ) {}

  add(line: number | null, offset: number): void {
    this.lines.push(line);
    this.offsets.push(offset);
  }

  metadataOf(row: number): Metadata {
    return followedRow(this.path, this.lines[row]!, withPlace(this.idStart, this.offsets[row]!));
  }
}

/** As `rowMessage`, for a row of a file that is followed. Its identity gives its `row_id`. */
export function followedMessage(
  row: Value,
  path: string,
  line: number | null,
  identity: Identity,
  source: SourceText,
): Message {
  const places = (source.places ??= new FollowedPlaces(path, identity.origin.name!)) as FollowedPlaces;
  places.add(line, identity.place as number);
  return rowMessage(row, undefined, identity, source);
}
