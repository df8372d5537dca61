import { describeError, ExpectedError } from '../../../core/base/errors.ts';
import { suggestion } from '../../../core/base/nearest.ts';
import { Timestamp } from '../../../core/time/timestamp.ts';
import { present, undecodedRows } from '../cells.ts';
import type { Column, RowPage } from '../driver.ts';
import type { TimeField } from './time-field.ts';

/** For each row of a page. */
export interface PageTimes {
  /** Its reference time, if it has one. */
  readonly times: (Timestamp | undefined)[];
  /** The milliseconds at which the unit of time that its reference stands for ends. */
  readonly ends: number[];
  readonly problems: Map<number, string>;
}

/** PostgreSQL folds `AS dataTime` to lower case, so letter case matters only where it tells two columns apart. */
export function columnIndex(columns: readonly Column[], { name }: TimeField): number {
  const names = columns.map((column) => column.name);
  const exact = names.lastIndexOf(name);
  const index = exact >= 0 ? exact : names.findLastIndex((other) => other.toLowerCase() === name.toLowerCase());
  if (index < 0)
    throw new ExpectedError(`the query gives no column for the datetime field "${name}"${suggestion(name, names)}`);
  return index;
}

/** Changes the page's cells into what messages hold, with datetime fields as ISO text in UTC. A bad one stays as it is. */
export function presentTimes({ columns, cells }: RowPage, fields: readonly TimeField[]): PageTimes {
  const indexes = fields.map((field) => columnIndex(columns, field));
  present({
    cells,
    columns: columns.map((column, index) => (indexes.includes(index) ? { name: column.name } : column)),
  });
  const result: PageTimes = { times: [], ends: [], problems: undecodedRows({ columns, cells }) };
  fields.forEach((field, which) => {
    for (let row = 0, at = indexes[which]!; at < cells.length; row++, at += columns.length) {
      const cell = cells[at]!;
      let time: Timestamp | undefined;
      try {
        if (cell !== null) {
          const { seconds, nanos } = field.read(cell);
          cells[at] = (time = new Timestamp(seconds, nanos)).toString();
        } else if (field.isReference) result.problems.set(row, `the reference field ${field.name} is NULL`);
      } catch (error) {
        result.problems.set(row, `${field.name}: ${describeError(error)}`);
      }
      if (!field.isReference) continue;
      result.times.push(time);
      result.ends.push(time === undefined ? Infinity : time.toMillis() + field.precision(cell));
    }
  });
  return result;
}

/** The columns as rows have them, once each of `fields` is an instant. */
export function withTimes(columns: readonly Column[], fields: readonly TimeField[]): Column[] {
  const times = fields.map((field) => columnIndex(columns, field));
  return columns.map((column, index) => (times.includes(index) ? { ...column, type: 'timestamp' } : column));
}
