/** What an input tells the follower: which files, and how their bytes become messages. */
import { z } from 'zod';
import { duration, optionalDuration } from '../../../core/component/fields.ts';
import type { Columns } from '../../../core/message/columns.ts';
import type { Identity } from '../../../core/message/identity.ts';
import type { Message, Metadata, SourceText } from '../../../core/message/message.ts';
import type { Value } from '../../../core/message/value.ts';
import type { Cursor, Pause, ReadOptions, RecordSink } from '../../../formats/csv/records.ts';

export const followFields = {
  poll_interval: duration
    .refine((ms) => ms >= 1, 'must be at least 1ms')
    .prefault('1s')
    .describe('How often to look for changes. On a local disk they are also noticed at once.'),
  start_position: z
    .enum(['start', 'end'])
    .default('start')
    .describe('Where to begin in the files that exist at the very first start. Later files are read whole.'),
  follow: z.boolean().default(true).describe('If false, read to the end of each file and finish.'),
  flush_after: optionalDuration.describe('Send a last record that has no line end once the file is this long quiet.'),
  rotation_grace: duration
    .prefault('10s')
    .describe('A file that was rotated away or deleted is followed until it has been quiet for this long.'),
  forget_after: duration.prefault('168h').describe('How long the position of a file that is gone is kept.'),
};

export interface FollowSettings extends z.output<z.ZodObject<typeof followFields>> {
  readonly paths: readonly string[];
  readonly batch_count: number;
}

export interface Format {
  /** The input's name, which its metrics start with. */
  readonly name: string;
  /** The settings that a stored layout depends on. When they change, it is found again. */
  readonly settings: string;
  /** The bytes of a line end. */
  readonly unit: number;
  /** What to say of a file that was overwritten in place. */
  readonly overwriteAdvice: string;
  /** The command that says what is in a file which cannot be read. */
  readonly inspector: string;
  /** Whether files are read again on each change, for the records that are new. */
  readonly keyed: boolean;
  reader(start: ReaderStart): RecordReader;
  /** The cursor is at the row's start. By default, `rowId` is the name of the identity. */
  message(row: Value, path: string, cursor: Cursor, identity: Identity, source?: SourceText, rowId?: string): Message;
}

export interface ReaderStart {
  readonly path: string;
  readonly cursor: Cursor;
  /** Each is null or what `RecordReader.layout` once gave. */
  readonly layout: Value;
  readonly formerLayout: Value;
  /** False when a file that is followed by key is read again. */
  readonly isFirstRead: boolean;
}

export interface RecordReader {
  /** `bytes` start at the cursor, which moves past what is used. May throw `Unreadable`. */
  read(bytes: Buffer, options: ReadOptions, sink: RecordSink<Value>): Pause;
  /** Null until the file's start has shown how to read the rest. */
  layout(): Value;
  /** The metadata that lets a bad row at the cursor be parsed again. */
  forReplay?(): Metadata;
  /** For a keyed format, what identifies a row that was just read. */
  keyOf?(row: Value): Value;
  /** The same row without the empty cells of columns that are not among `firstNames`. */
  contentOf?(row: Value, firstNames: readonly string[] | null): Value;
  /** Those of the row that was just read. */
  columns?(): Columns | undefined;
}
