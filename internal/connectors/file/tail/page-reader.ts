/** Reads the next page of an open file, and moves its position past that page. */
import { KIB, MIB } from '../../../core/base/units.ts';
import type { Cursor, Pause } from '../../../formats/csv/records.ts';
import type { Page } from '../../../formats/scan/cutting.ts';
import { PAGE_MESSAGES } from '../../../formats/scan/scanning.ts';
import { EDGE, edgeBefore, extend, fingerprintAt, tailMatches } from './fingerprint.ts';
import { Holes } from './holes.ts';
import { contentEnd, leadingHole, unpaddedLength } from './padding.ts';
import { pageSink, type PageSource } from './page-sink.ts';
import type { Format, RecordReader } from './settings.ts';
import type { Trail } from './trail.ts';
import type { Trails } from './trails.ts';

const SMALLEST_READ = 16 * KIB;
/** A page ends here, even if its last batch is not full. */
const LARGEST_PAGE = 16 * MIB;
/** How much one turn reads past while it finds nothing to send. */
const LONGEST_BARREN_TURN = MIB;
/** More than this is not read just to be passed over. The price is that its lines go uncounted. */
const LONGEST_SKIP = 16 * MIB;

/** `page` if there is more to read, and `changed` if the bytes before the offset are not those that were read. */
export type Reached = Pause | 'page' | 'changed';

export class PageReader {
  private readonly pageRows: number;
  private readonly holes: Holes;
  /** Lets a read be about as large as the page needs. */
  private bytesPerRow = 64;

  constructor(
    private readonly trails: Trails,
    private readonly format: Format,
    private readonly batchSize: number,
    private readonly component: string,
  ) {
    this.pageRows = Math.max(1, Math.floor(PAGE_MESSAGES / batchSize)) * batchSize;
    this.holes = new Holes(trails, format.unit);
  }

  /** `final` takes the file's end for the end of a record. After a throw, the page and the position still agree. */
  async read(trail: Trail, final: boolean, page: Page): Promise<Reached> {
    const { position } = trail;
    const { messages, badRows } = page;
    for (let spent = 0, least = SMALLEST_READ; ;) {
      if (position.skip_until - position.offset > LONGEST_SKIP) await this.leap(trail);
      const { offset } = position;
      const rows = messages.length;
      const large = spent >= LONGEST_BARREN_TURN;
      const most = large ? this.batchSize - (rows % this.batchSize) : this.pageRows - rows;
      const length = Math.max(least, Math.min(Math.ceil(most * this.bytesPerRow * 1.05), MIB));
      const reached = await this.readWindow(trail, length, most, final, page);
      if (reached !== 'page') return reached;

      const used = position.offset - offset;
      spent += used;
      if (messages.length > rows) this.bytesPerRow = used / (messages.length - rows);
      least = used === 0 ? length * 2 : messages.length === rows ? 8 * SMALLEST_READ : SMALLEST_READ;
      const enough = spent >= LONGEST_BARREN_TURN && messages.length % this.batchSize === 0;
      if (enough || messages.length === this.pageRows || badRows.length >= PAGE_MESSAGES || spent >= LARGEST_PAGE)
        return 'page';
    }
  }

  /** Adds the rows that have taken the place of NULs, in records that were passed earlier. */
  mend(trail: Trail, page: Page): Promise<void> {
    return this.holes.mend(trail, (bytes, cursor, { layout }) => {
      const { path } = trail.position;
      const reader = this.format.reader({ path, cursor, layout, formerLayout: null, isFirstRead: false });
      reader.read(bytes, { final: true }, pageSink(this.sourceOf(trail, reader, cursor), page));
    });
  }

  private async readWindow(trail: Trail, length: number, most: number, final: boolean, page: Page): Promise<Reached> {
    const { position, cursor } = trail;
    const { offset, path } = position;
    const { size } = trail.seen!;
    const end = Math.min(size, offset + length);
    const window = await trail.content.read(edgeBefore(offset), end);
    if (!tailMatches(position.crc, window, offset)) return 'changed';

    let bytes = window.subarray(offset - edgeBefore(offset));
    let atEnd = end === size || offset + bytes.length < end;
    const content = unpaddedLength(bytes, this.format.unit);
    const padded =
      content < bytes.length &&
      (atEnd || trail.paddedSize === size || (await contentEnd(trail.content, end, size)) === end);
    if (padded) {
      trail.paddedSize = size;
      bytes = bytes.subarray(0, content);
      atEnd = true;
    } else if (atEnd) {
      trail.paddedSize = undefined;
    }

    const { layout, former_layout: formerLayout } = position;
    const reader = (trail.reader ??= this.format.reader({
      path,
      cursor,
      layout,
      formerLayout,
      isFirstRead: trail.sent.isEmpty,
    }));
    const lead = cursor.line === 1 && cursor.after === 'line' ? leadingHole(bytes, this.format.unit) : 0;
    // A single NUL is more likely half a character of UTF-16.
    if (lead > 1) {
      cursor.offset += lead;
      this.advance(trail, reader, window);
      return 'page';
    }
    const waited = atEnd ? performance.now() - (trail.doubtedAt ?? performance.now()) : undefined;
    // Under a key the records before `skip_until` are noted as sent, so the reader must report them.
    const skipUntil = this.format.keyed ? 0 : position.skip_until;
    let reported = 0;
    // Assigned to the sink afterwards, a function would start in V8's old generation and keep the page alive with it.
    const sink = pageSink(this.sourceOf(trail, reader, cursor), page, {
      row: () => reported++,
      hole: (to) => {
        if (this.format.keyed || position.gzip) return;
        this.holes.note(trail, bytes.subarray(cursor.offset - offset, to - offset), reader.layout());
      },
    });
    let pause: Pause;
    try {
      pause = reader.read(bytes, { final: final && atEnd, most, waited, skipUntil }, sink);
    } finally {
      this.advance(trail, reader, window);
    }
    const left = bytes.length - (cursor.offset - offset);
    if (!atEnd || (left > 0 && reported === most)) return 'page';

    const held = pause === 'trailer' ? 0 : left;
    if (held !== position.held || size !== position.read_to) this.trails.update(trail, { held, read_to: size });
    trail.doubtedAt = pause === 'doubt' ? (trail.doubtedAt ?? performance.now()) : undefined;
    if (pause !== 'doubt' && position.skip_until > 0) this.trails.update(trail, { skip_until: 0 });
    return pause;
  }

  private advance(trail: Trail, reader: RecordReader, window: Buffer): void {
    const { position, cursor } = trail;
    const used = cursor.offset - position.offset;
    if (used === 0) return;
    const layout = reader.layout();
    const crc = extend(position.crc, window, position.offset, used);
    trail.doubtedAt = undefined;
    this.trails.update(trail, {
      held: 0,
      read_to: 0,
      crc,
      opening:
        position.opening ?? (position.generation ? { length: Math.min(cursor.offset, EDGE), crc: crc.head } : null),
      offset: cursor.offset,
      line: Number.isNaN(cursor.line) ? null : cursor.line,
      after: cursor.after,
      layout,
      former_layout: layout === null ? position.former_layout : null,
    });
  }

  /** Goes to shortly before `skip_until`, far enough back to be in step with the quotes by then. */
  private async leap(trail: Trail): Promise<void> {
    const { position, cursor } = trail;
    if (position.layout === null || this.format.keyed) return;
    const offset = position.skip_until - MIB - (position.skip_until % this.format.unit);
    const crc = await fingerprintAt(trail.content, offset);
    Object.assign(cursor, { offset, line: NaN, after: 'dropped' });
    this.trails.update(trail, { crc, holes: [], offset, line: null, after: 'dropped' });
  }

  private sourceOf(trail: Trail, reader: RecordReader, cursor: Cursor): PageSource {
    return { format: this.format, component: this.component, sourceId: this.trails.sourceId, trail, reader, cursor };
  }
}
