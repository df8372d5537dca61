/** Everything that the main thread can ask of an open file. */
import { closeSync } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { asBuffer } from '../../core/base/bytes.ts';
import { ExpectedError } from '../../core/base/errors.ts';
import { KIB } from '../../core/base/units.ts';
import { seal } from '../envelope.ts';
import type {
  IdRange,
  LetterCause,
  LetterFilter,
  ReadPages,
  StoredLetter,
  StoredPosition,
  StoreSettings,
  StoreState,
  Write,
} from '../protocol.ts';
import { replaceFile } from './build.ts';
import { Committer, type CommitterEvents } from './committer.ts';
import { Connection } from './connection.ts';
import { Disk } from './disk.ts';
import { asText } from './letter-table.ts';
import type { OpenFile } from './open.ts';
import { NEW_FILE_ID } from './schema.ts';
import { Space } from './space.ts';
import { sealWrite, type Tables } from './tables.ts';

const READ_BYTES = 256 * KIB;

export class Operations {
  private readonly tables: Tables;
  private readonly space: Space;
  private readonly committer: Committer;
  private readonly readBytes: number;

  constructor(
    private readonly file: OpenFile,
    settings: StoreSettings,
    events: CommitterEvents,
  ) {
    const disk = new Disk(file.path, settings.minFreeSpace, !settings.inspecting);
    this.tables = file.tables;
    this.space = new Space(file.tables, disk, settings);
    this.committer = new Committer(file.tables, this.space, events);
    this.readBytes = Math.min(READ_BYTES, disk.largestCommit);
  }

  state(): StoreState {
    return this.committer.state();
  }

  /** New input, which waits for room. Resolves with the id of its first row. */
  admit(write: Write): Promise<number> {
    return this.committer.admit(sealWrite(write));
  }

  /** Positions and dead letters that never wait for room. */
  record(write: Write): Promise<number> {
    const sealed = sealWrite(write);
    return this.committer.change(sealed.bytes, () => this.tables.apply(sealed));
  }

  /** What is left of pages that are partly delivered. On a full disk they stay whole, or no delete could get past. */
  trim(write: Write): Promise<unknown> {
    const sealed = sealWrite(write);
    return this.committer.change(sealed.bytes, () => this.space.disk.isPrepared && this.tables.apply(sealed));
  }

  read(from: number, before: number): ReadPages {
    return this.tables.queue.read(from, before, this.readBytes);
  }

  /** `bytes` is about what those rows hold. */
  remove(ranges: readonly IdRange[], bytes: number): Promise<void> {
    return this.committer.deleteDelivered(bytes, () => ranges.forEach((range) => this.tables.queue.remove(range)));
  }

  /** Removes some of the rows below `before`, and resolves with how many messages they held: 0 once none is left. */
  purge(before: number): Promise<number> {
    const bytes = this.space.disk.commitBytes;
    return this.committer.change(bytes, () => this.tables.queue.removeOldest(bytes, before));
  }

  setAside(id: number, cause: LetterCause, bytes: number): Promise<void> {
    return this.committer.change(bytes, () => this.tables.setAside(id, cause));
  }

  positions(source?: string): StoredPosition[] {
    return this.tables.positions.list(source);
  }

  sources(): string[] {
    return this.tables.positions.sources();
  }

  /** Those of these pages that are in the queue. A negative id is that of a dead letter whose replay is due. */
  stillStored(ids: readonly number[]): number[] {
    const sql = `SELECT value FROM json_each(?)
      WHERE EXISTS (SELECT 1 FROM queue WHERE queue.id = value)
      OR EXISTS (SELECT 1 FROM dead_letters WHERE dead_letters.id = -value AND replay_to IS NOT NULL)`;
    return this.tables.connection.all<{ value: number }>(sql, [JSON.stringify(ids)]).map(({ value }) => value);
  }

  /** `record` is unsealed. */
  overridePosition(source: string, key: string | undefined, record?: Uint8Array): Promise<void> {
    const sealed = record && this.sealEdit(record);
    return this.committer.change(0, () => this.tables.positions.override(source, key, sealed));
  }

  noteOutputError(error: string): Promise<unknown> {
    const sql = 'UPDATE totals SET output_error = ?, output_error_at = ?';
    return this.committer.change(0, () => this.tables.connection.all(sql, [asText(error), Date.now()]));
  }

  lastOutputError(): { error: string; at: number } | undefined {
    const sql = 'SELECT output_error AS error, output_error_at AS at FROM totals WHERE output_error IS NOT NULL';
    return this.tables.connection.all<{ error: string; at: number }>(sql)[0];
  }

  letters(filter: LetterFilter, after: number): StoredLetter[] {
    return this.tables.letters.list(filter, after, this.readBytes);
  }

  lastLetterId(): number {
    return this.tables.letters.lastId();
  }

  removeLetters(ids: readonly number[]): Promise<void> {
    return this.changeEach(ids, (id) => this.tables.letters.remove(id));
  }

  requeueLetters(ids: readonly number[]): Promise<void> {
    return this.changeEach(ids, (id) => this.tables.requeue(id));
  }

  /** `record`, which is unsealed, replaces what each letter holds. */
  askReplay(ids: readonly number[], to: string, record?: Uint8Array): Promise<void> {
    const sealed = record && this.sealEdit(record);
    return this.changeEach(ids, (id) => {
      if (sealed) this.tables.letters.replaceRecord(id, sealed);
      this.tables.letters.askReplay(id, to);
    });
  }

  failedAgain(failures: readonly { id: number; reason: string }[]): Promise<void> {
    return this.changeEach(failures, ({ id, reason }) => this.tables.letters.failedAgain(id, reason));
  }

  /** Copies the file as it is now. Commits go on meanwhile, into the log alone. */
  async backup(to: string): Promise<StoreState> {
    if (!this.space.checkpoint()) throw new ExpectedError('another backup is under way, or the disk is full');
    const state = this.state();
    this.space.freeze(true);
    try {
      const lock = await replaceFile(to, async (draft) => {
        await copyFile(this.file.path, draft);
        const copy = new Connection(draft);
        try {
          copy.exec(`UPDATE totals SET file_id = ${NEW_FILE_ID}; PRAGMA journal_mode = OFF`);
        } finally {
          copy.close();
        }
      });
      closeSync(lock);
      return state;
    } finally {
      this.space.freeze(false);
    }
  }

  /** Returns the final state. */
  close(): StoreState {
    this.committer.finish();
    const state = this.state();
    this.space.disk.release();
    this.file.close();
    return state;
  }

  /** Follows an error. If that is damage, all goes on in a file with what could be read. Any other is thrown. */
  async mend(error: unknown): Promise<void> {
    this.committer.pause();
    await this.file.mend(error);
    this.space.takeOver();
    this.committer.resume();
  }

  /** Commits nothing more. */
  stop(): void {
    this.committer.stop();
  }

  private sealEdit(record: Uint8Array): Buffer {
    this.file.raiseFormat();
    return seal(asBuffer(record));
  }

  private changeEach<T>(items: readonly T[], make: (item: T) => unknown): Promise<void> {
    return this.committer.change(this.readBytes, () => items.forEach((item) => make(item)));
  }
}
