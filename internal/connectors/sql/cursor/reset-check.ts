/** Notices a table that has started over, whose new rows a cursor would miss in silence. */
import { FatalError } from '../../../core/base/errors.ts';
import { jsonText } from '../../../core/message/json-write.ts';
import { present } from '../cells.ts';
import type { Database } from '../database.ts';
import { hashCells } from '../polling/hashes.ts';
import { CURSOR, type FirstRow, type Ledger } from './ledger.ts';
import type { KeyQueries } from './queries.ts';

export class ResetCheck {
  constructor(
    private readonly database: Database,
    private readonly queries: KeyQueries,
    private readonly table: string,
    private readonly keyLength: number,
  ) {}

  /** A table has started over if a new row is at its lowest key ever, and none is at or past the cursor. */
  async run(ledger: Ledger, signal: AbortSignal): Promise<void> {
    const { first } = ledger;
    // Where reading last moved, since a stray key at the cursor may have been deleted.
    const [latest] = ledger.spans.filter((span) => ledger.isFront(span)).sort((left, right) => right.step - left.step);
    const cursor = latest?.through ?? [];
    let found: FirstRow | undefined;
    for await (const page of this.database.pages(this.queries.rows([['<=', first?.key ?? []]], 1), signal)) {
      const key = page.cells.slice(-this.keyLength);
      present(page);
      found = { key, hash: hashCells(page.cells, 0, page.cells.length - key.length) };
    }
    if (found !== undefined && first !== undefined && found.hash !== first.hash && ledger.spans.length > 0) {
      const reaching = await this.database.cells(this.queries.anyInTable([['>=', cursor]]), signal);
      if (reaching.length === 0) {
        throw new FatalError(
          `the table ${this.table} was reset: it has a new row at ${jsonText(found.key)}, and none at or past the ` +
            `cursor ${jsonText(cursor)}. To read it from the start, run: ${ledger.writer.resetCommand(CURSOR)}`,
        );
      }
    }
    const key = found?.key ?? first?.key;
    if (key !== undefined) ledger.setFirst({ key, hash: found?.hash ?? null });
  }
}
