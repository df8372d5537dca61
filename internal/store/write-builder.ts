import { ByteWriter } from '../core/base/bytes.ts';
import { FatalError } from '../core/base/errors.ts';
import { KIB, MIB } from '../core/base/units.ts';
import type { DeadLetter, Progress } from '../core/component/transaction.ts';
import type { Batch } from '../core/message/message.ts';
import { DEEPEST } from './cells.ts';
import { LARGEST_RECORD } from './envelope.ts';
import type { Write } from './protocol.ts';
import { countRows, type Page, type Records } from './record.ts';

const USUAL_BYTES = 64 * KIB;

/** Encodes pages, positions and dead letters into one `Write` after another. */
export class WriteBuilder {
  private out = new ByteWriter(USUAL_BYTES);
  private pages: Write['pages'][number][] = [];
  private positions: Write['positions'][number][] = [];
  private letters: Write['letters'][number][] = [];

  constructor(
    private readonly records: Records,
    private readonly component: string,
  ) {}

  /**
   * Returns the pages that it added, as they will be read back. A batch that cannot be kept whole becomes a dead letter.
   * With `replaces`, the batches are what is left of that page.
   */
  addPage(batches: readonly Batch[], replaces?: number): Page[] {
    const { out } = this;
    const start = out.length;
    const written = this.records.writePage(
      out,
      { batches },
      'as JSON',
      replaces === undefined ? undefined : batches[0]![0]!.identity.origin.page,
    );
    const fits = out.length - start <= LARGEST_RECORD;
    if (fits && !written.cut) {
      this.pages.push({ messages: countRows(batches), record: [start, out.length], replaces });
      return replaces === undefined ? [{ stamp: written.stamp, batches: written.asStored() }] : [];
    }
    out.length = start;
    if (batches.length > 1) return batches.flatMap((batch) => this.addPage([batch]));
    if (!fits) {
      const limit = `${LARGEST_RECORD / MIB} MiB`;
      throw new FatalError(`A batch is larger than the ${limit} that a buffer's page can hold. Use smaller batches.`);
    }
    const reason = `it is nested more than ${DEEPEST} levels deep, and what lies deeper was not kept`;
    this.addLetter({ batch: batches[0]!, stage: 'buffer', component: this.component, reason });
    return [];
  }

  /** `pageId` is that of the page which the letters leave as they were stored, so that a replay can put them back. */
  addProgress({ positions, badRows }: Progress, pageId?: number): void {
    for (const { source, key, value } of positions) {
      const start = this.out.length;
      if (value !== undefined) this.records.writeValue(this.out, value);
      this.positions.push({ source, key, record: value === undefined ? undefined : [start, this.out.length] });
    }
    for (const letter of badRows) this.addLetter(letter, pageId);
  }

  private addLetter({ batch, entrance, ...cause }: DeadLetter, pageId: number | null = null): void {
    const start = this.out.length;
    this.records.writePage(this.out, { batches: [batch], entrance }, 'exact');
    this.letters.push({ ...cause, pageId, messages: countRows([batch]), record: [start, this.out.length] });
  }

  finish(): Write {
    const { pages, positions, letters } = this;
    const write = { bytes: new Uint8Array(this.out.view()), pages, positions, letters };
    if (this.out.length > 4 * MIB) this.out = new ByteWriter(USUAL_BYTES);
    this.out.length = 0;
    [this.pages, this.positions, this.letters] = [[], [], []];
    return write;
  }
}
