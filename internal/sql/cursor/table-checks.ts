/** Looks for what would otherwise make a cursor miss rows in silence. */
import { describeError, FatalError } from '../../base/errors.ts';
import type { Logger } from '../../component/context.ts';
import { jsonText } from '../../message/json-write.ts';
import { present } from '../cells.ts';
import type { Database } from '../database.ts';
import { hashCells } from '../polling/hashes.ts';
import { CURSOR, type FirstRow, type Ledger } from './ledger.ts';
import type { KeyQueries } from './queries.ts';

/** A search for NULLs may have no index to use, so it gets at most a hundredth of the time. */
const REST_PER_SEARCH = 100;

export class TableChecks {
  private readonly withoutNulls: Set<string>;
  private nextSearchAt = 0;

  constructor(
    private readonly database: Database,
    private readonly queries: KeyQueries,
    private readonly table: string,
    private readonly keys: readonly string[],
    private readonly log: Logger,
  ) {
    this.withoutNulls = new Set(keys);
  }

  /** A table has started over if a new row is at its lowest key ever, and none is at or past the cursor. */
  async checkForReset(ledger: Ledger, signal: AbortSignal): Promise<void> {
    const { first, cursor = [] } = ledger;
    let found: FirstRow | undefined;
    for await (const page of this.database.pages(this.queries.rows([['<=', first?.key ?? []]], 1), signal)) {
      const key = page.cells.slice(-this.keys.length);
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

  /** Warns once for each column. */
  async reportNulls(signal: AbortSignal): Promise<void> {
    const started = performance.now();
    if (started < this.nextSearchAt) return;
    for (const column of this.withoutNulls) {
      try {
        if ((await this.database.cells(this.queries.anyNull(column), signal)).length === 0) continue;
        this.withoutNulls.delete(column);
        this.log.warn(`Some rows of ${this.table} have NULL in the cursor column ${column}, and are not read`);
      } catch (error) {
        if (!signal.aborted) this.log.warn(`Cannot check ${column} for NULL: ${describeError(error)}`);
      }
    }
    this.nextSearchAt = started + (performance.now() - started) * REST_PER_SEARCH;
  }
}
