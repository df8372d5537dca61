import type { FileHandle } from 'node:fs/promises';
import { dirname, extname, normalize } from 'node:path';
import type { Feed } from '../../../core/component/health.ts';
import { startOfFile, type Cursor } from '../../../formats/csv/records.ts';
import { plainContent, Unpacked, type Content } from './content.ts';
import { NOTHING_READ } from './fingerprint.ts';
import type { FilePosition } from './position.ts';
import type { SentRecords } from './sent-records.ts';
import type { RecordReader } from './settings.ts';
import type { Sighting } from './sighting.ts';

interface Place {
  readonly of: string;
  readonly path: string;
  readonly folder: string;
  /** The path without its extension. */
  readonly stem: string;
}

/** One generation of one file: its stored position, and what is known of it in this run. Times are `performance.now()`. */
export class Trail {
  private opened: { readonly file: FileHandle; readonly content: Content } | undefined;
  /** Made on first use. It moves `cursor`, which runs ahead of `position` only during a read. */
  reader: RecordReader | undefined;
  readonly cursor: Cursor;
  /** How the file looked when last seen, which may be after it was last read. */
  seen: Sighting | undefined;
  /** Whether the patterns match it now. If not, it can be read only while it stays open. */
  listed = false;

  /** When it next needs a turn. */
  dueAt = 0;
  readonly foundAt = performance.now();
  changedAt = performance.now();
  /** When following it ended, if it has. */
  goneAt: number;
  /** Since when the record at the cursor has been in doubt. */
  doubtedAt: number | undefined;
  /** Whether it is known not to be the copy of another file. */
  isOriginal = false;
  /** Since when it has been shorter than what was read of it. */
  shrankAt: number | undefined;
  /** Whether a turn has reached its end since another file took its name. */
  caughtUp = false;
  /** Whether it was last read so soon after a write that another could have left the same modification time. */
  racy = true;
  /** Whether its last turn left more to read. */
  midway = false;
  /** Under a key: how it looked when the scan that is under way began. */
  scanOf: Sighting | undefined;

  /** The size at which it was found to have only NULs after its content. */
  paddedSize: number | undefined;
  /** Why it cannot be read on. */
  blocked: string | undefined;
  private lastRowAt: number | undefined;
  private placed: Place | undefined;

  constructor(
    readonly id: string,
    readonly position: FilePosition,
    readonly sent: SentRecords,
  ) {
    this.cursor = { offset: position.offset, line: position.line ?? NaN, after: position.after };
    this.lastRowAt = position.layout === null ? undefined : position.modified;
    // Only the wall clock reaches across a restart.
    this.goneAt = performance.now() - Math.max(0, Date.now() - (position.gone_since ?? Infinity));
  }

  get file(): FileHandle | undefined {
    return this.opened?.file;
  }

  /** Only while it is open. */
  get content(): Content {
    return this.opened!.content;
  }

  attach(file: FileHandle | undefined): void {
    this.opened = file && { file, content: this.position.gzip ? new Unpacked(file) : plainContent(file) };
  }

  /** Its path in normal form, as events and folder listings spell it. */
  get place(): Place {
    if (this.placed?.of === this.position.path) return this.placed;
    const path = normalize(this.position.path);
    const stem = path.slice(0, path.length - extname(path).length);
    return (this.placed = { of: this.position.path, path, folder: dirname(path), stem });
  }

  get gone(): boolean {
    return this.position.gone_since !== null;
  }

  /** Whether its next turn may change what is known of the file that has, or had, its name. */
  get isUndecided(): boolean {
    if (this.blocked !== undefined || this.dueAt === Infinity) return false;
    if (this.position.replaces !== null) return this.seen?.size !== 0;
    return this.shrankAt !== undefined || (this.dueAt === 0 && this.seen?.size !== this.position.size);
  }

  /** Whether its writer has moved on, so that silence means the end. */
  get retired(): boolean {
    return !this.listed || this.position.replaced;
  }

  /** The bytes that have not been looked at. */
  get lag(): number {
    return Math.max(0, (this.seen?.size ?? this.position.size) - Math.max(this.position.offset, this.position.read_to));
  }

  /** Whether it is a gzip file that has been read to its end, and is as it was then. */
  get isSpent(): boolean {
    const { gzip, offset, modified } = this.position;
    return offset === gzip?.size && this.seen?.size === offset && this.seen.modified === modified;
  }

  get feed(): Feed {
    return { name: this.position.path, lastRowAt: this.lastRowAt, lagBytes: this.lag + this.position.held };
  }

  /** The file's own time is when the row was written, however much later it is read. A mapped file's stands still. */
  noteRow(): void {
    this.lastRowAt = Math.min(Date.now(), this.paddedSize === undefined ? this.position.modified : Infinity);
  }

  see(onDisk: Sighting): void {
    const { gzip } = this.position;
    const sighting = onDisk.size === gzip?.packed ? { ...onDisk, size: gzip.size } : onDisk;
    if (sighting.size !== this.seen?.size || sighting.modified !== this.seen.modified) {
      this.changedAt = performance.now();
      this.dueAt = 0;
    }
    this.seen = sighting;
  }

  /** Goes back to the file's start, to find its layout afresh. */
  rewind(): void {
    const { position } = this;
    const cursor = Object.assign(this.cursor, startOfFile());
    Object.assign(position, cursor, { crc: NOTHING_READ, holes: [], layout: null, read_to: 0, held: 0 });
    this.reader = this.doubtedAt = this.paddedSize = undefined;
  }

  async close(): Promise<void> {
    const { file } = this;
    this.opened = undefined;
    // Nothing was written, so a failure to close loses nothing.
    await file?.close().catch(() => {});
  }
}
