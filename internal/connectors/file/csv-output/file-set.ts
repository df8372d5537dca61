/** The files that a `csv_file` output is filling: which one takes each row, and when each is finished. */
import { ByteWriter } from '../../../core/base/bytes.ts';
import { asError, Refusal } from '../../../core/base/errors.ts';
import { inParallel } from '../../../core/base/parallel.ts';
import type { Logger } from '../../../core/component/context.ts';
import type { Batch, Message, Metadata } from '../../../core/message/message.ts';
import { isObject } from '../../../core/message/value.ts';
import { freeBytes } from './disk.ts';
import type { ChooseHeader, Header } from './headers.ts';
import type { FileNames } from './names.ts';
import type { RowWriter } from './rows.ts';
import { sourceOf, type RowSource } from './source.ts';
import type { StagedFile, Staging } from './staging.ts';

/** 0 is no limit. */
export interface Rotation {
  readonly count: number;
  readonly byteSize: number;
  readonly periodMs: number;
}

export interface FileSetOptions {
  readonly staging: Staging;
  readonly names: FileNames;
  readonly writer: RowWriter;
  readonly chooseHeader: ChooseHeader;
  /** Undefined for a file for each query, or else for each minute. */
  readonly rotation: Rotation | undefined;
  readonly gzip: boolean;
  readonly inputLabel: string;
  readonly log: Logger;
  /** Told of rows that were acknowledged and are gone. */
  readonly lost: (reason: string) => void;
}

export const MOST_OPEN_FILES = 10_000;
const USUAL_ROTATION: Rotation = { count: 0, byteSize: 0, periodMs: 60_000 };
const SYNCS_AT_ONCE = 8;

interface OpenFile {
  readonly key: string;
  readonly staged: StagedFile;
  readonly header: Header;
  /** The `sql_poll` input whose query it holds, if it ends with that query. */
  readonly poller: string | undefined;
  rows: number;
  /** Bytes that are synced and acknowledged. Nothing past them is ever published. */
  length: number;
  due: number;
}

export class FileSet {
  /** In the order that they were begun. */
  private readonly open = new Map<string, OpenFile>();
  private readonly finished = new Set<OpenFile>();
  private readonly unwritten = new Map<OpenFile, ByteWriter>();
  /** The query that each `sql_poll` input is on. It runs one at a time, so the next one's first row ends it. */
  private readonly queries = new Map<string, string>();
  /** A header outlives its file, or rows with optional fields would start each rotation with a run of short files. */
  private readonly headers = new Map<string, Header>();
  private readonly rotation: Rotation;
  private last: { metadata: Metadata; source: RowSource } | undefined;

  constructor(private readonly options: FileSetOptions) {
    this.rotation = options.rotation ?? USUAL_ROTATION;
  }

  /** Syncs every row that it can, and returns those that it refuses. If it throws, it has kept none of them. */
  async append(batches: readonly Batch[]): Promise<Map<Message, Error>> {
    const refused = new Map<Message, Error>();
    for (const batch of batches) {
      for (let index = 0; index < batch.length; index++) {
        const source = this.sourceOf(batch[index]!.metadata);
        const poller = this.options.rotation || source.query === '' ? undefined : source.connector;
        if (poller !== undefined && this.queries.get(poller) !== source.query) this.nextQuery(poller, source.query);
        try {
          this.add(batch, index, source, poller);
        } catch (error) {
          refused.set(batch[index]!, asError(error));
        }
        if (poller !== undefined && source.endsQuery) this.nextQuery(poller, '');
      }
    }
    await this.sync();
    if (this.options.gzip) await this.leaveRoomToCompress();
    return refused;
  }

  /** Publishes the files that are finished, or due by `now`. One that fails stays in line. */
  async publish(now: number = performance.now()): Promise<void> {
    for (const file of this.open.values()) if (file.due <= now) this.finish(file);
    const { staging, log, lost } = this.options;
    for (const file of this.finished) {
      const name = await staging.publish(file.staged, file.length);
      this.finished.delete(file);
      if (name !== undefined) log.debug(`Wrote ${name}`);
      else if (file.length > 0)
        lost(`the rows for ${file.staged.path} are lost: something else removed their staging file`);
    }
  }

  /** When `publish` next has work to do, on the clock of `performance.now`. */
  nextDue(): number {
    let due = this.finished.size > 0 ? 0 : Infinity;
    for (const file of this.open.values()) due = Math.min(due, file.due);
    return due;
  }

  private sourceOf(metadata: Metadata): RowSource {
    if (this.last?.metadata !== metadata) this.last = { metadata, source: sourceOf(metadata, this.options.inputLabel) };
    return this.last.source;
  }

  private nextQuery(poller: string, query: string): void {
    for (const file of this.open.values()) if (file.poller === poller) this.finish(file);
    this.queries.set(poller, query);
  }

  private add(batch: Batch, index: number, source: RowSource, poller: string | undefined): void {
    const { names, writer, chooseHeader } = this.options;
    const row = batch[index]!.value;
    if (!isObject(row)) throw new Refusal('a row must be an object, with a field for each column');
    const pattern = names.patternOf(batch, index, source);
    const key = poller === undefined ? pattern : `${pattern}\0${poller}`;
    let file = this.open.get(key);
    const header = chooseHeader(row, source.columns, file?.header ?? this.headers.get(key));
    const line = writer.line(row, header.columns, source.times);

    if (file?.header !== header) {
      if (file) this.finish(file);
      file = this.begin(key, pattern, header, poller);
    }
    const out = this.bufferOf(file);
    out.text(line);
    const { count, byteSize } = this.rotation;
    if (++file.rows === count || (byteSize > 0 && file.length + out.length >= byteSize)) this.finish(file);
  }

  private begin(key: string, pattern: string, header: Header, poller: string | undefined): OpenFile {
    const { staging, names, writer, gzip } = this.options;
    if (this.open.size >= MOST_OPEN_FILES) this.finish(this.open.values().next().value!);
    if (this.headers.size >= MOST_OPEN_FILES) this.headers.clear();
    if (header.declared.length === 0) this.headers.set(key, header);
    const staged = staging.plan(names.pathOf(pattern), gzip);
    const file = { key, staged, header, poller, rows: 0, length: 0, due: this.dueFromNow() };
    this.open.set(key, file);
    this.bufferOf(file).text(writer.header(header.columns));
    return file;
  }

  private dueFromNow(): number {
    return performance.now() + (this.rotation.periodMs || Infinity);
  }

  private bufferOf(file: OpenFile): ByteWriter {
    let out = this.unwritten.get(file);
    if (out === undefined) this.unwritten.set(file, (out = new ByteWriter()));
    return out;
  }

  private finish(file: OpenFile): void {
    if (this.open.get(file.key) === file) this.open.delete(file.key);
    this.finished.add(file);
  }

  /** Files are finished early rather than fill the disk, where nothing could be published to make room. */
  private async leaveRoomToCompress(): Promise<void> {
    const staged = [...this.open.values()].reduce((sum, { length }) => sum + length, 0);
    const free = await freeBytes(this.options.names.root).catch(() => Infinity);
    if (free < staged) for (const file of this.open.values()) this.finish(file);
  }

  private async sync(): Promise<void> {
    const writes = [...this.unwritten];
    this.unwritten.clear();
    try {
      await inParallel(writes, SYNCS_AT_ONCE, ([file, out]) =>
        this.options.staging.write(file.staged, out.view(), file.length),
      );
    } catch (error) {
      // Their ends are now unknown. They are cut back to `length` as they are published, and the rows go to new files.
      for (const [file] of writes) this.finish(file);
      throw error;
    }
    for (const [file, out] of writes) {
      file.length += out.length;
      // A query's file waits for as long as rows keep coming. The period only covers a last row that a filter dropped.
      if (file.poller !== undefined) file.due = this.dueFromNow();
    }
  }
}
