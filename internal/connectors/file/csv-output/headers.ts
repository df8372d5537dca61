/** Chooses the columns of each file, so that no value is left out unless the user's own `columns` leaves it out. */
import { Refusal } from '../../../core/base/errors.ts';
import type { Logger } from '../../../core/component/context.ts';
import { sameKeys } from '../../../core/message/shape.ts';
import type { ValueObject } from '../../../core/message/value.ts';
import { inSourceOrder } from './rows.ts';

/** Rows whose keys keep changing would otherwise widen a header without end. */
const WIDEST_MERGE = 1000;
const MOST_WARNINGS = 100;

export class Header {
  private readonly known: ReadonlySet<string>;

  constructor(
    readonly columns: readonly string[],
    /** The columns that the source declared. */
    readonly declared: readonly string[],
  ) {
    this.known = new Set(columns);
  }

  lacks(row: ValueObject): boolean {
    let index = 0;
    for (const name in row) if (name !== this.columns[index++] && !this.known.has(name)) return true;
    return false;
  }
}

/** Gives `current` itself if the row fits under it. */
export type ChooseHeader = (row: ValueObject, declared: readonly string[], current: Header | undefined) => Header;

export const headerFromRows: ChooseHeader = (row, declared, current) => {
  if (current && !current.lacks(row)) return current;
  const sameSource = current !== undefined && sameKeys(declared, current.declared);
  const kept = sameSource && current.columns.length < WIDEST_MERGE ? current.columns : [];
  const columns = inSourceOrder([...kept, ...Object.keys(row)], declared);
  if (columns.length === 0) throw new Refusal('the row has no columns');
  return new Header(columns, declared);
};

export function listedHeader(columns: readonly string[], log: Logger): ChooseHeader {
  const header = new Header(columns, []);
  const mentioned = new Set(columns);
  return (row) => {
    for (const name in row) {
      if (mentioned.has(name) || mentioned.size >= columns.length + MOST_WARNINGS) continue;
      mentioned.add(name);
      log.warn(`Rows have the field ${JSON.stringify(name)}, which is not in columns, so it is left out`);
    }
    return header;
  };
}
