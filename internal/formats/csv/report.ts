/** Says what the user might not expect of how a file is being read. */
import type { Context } from '../../core/component/context.ts';
import type { Dialect } from './dialect.ts';
import type { Table } from './table.ts';

export type TableReporter = (path: string, table: Table, before: Table | undefined) => void;

/** `input` is the name that the metric starts with. */
export function tableReporter(input: string, dialect: Dialect, { log, metrics }: Context): TableReporter {
  const changes = metrics.counter(`${input}_header_changes`);
  return (path, table, before) => {
    if (before === undefined) {
      for (const guess of guessesOf(table, dialect)) log.limited.info(`${path}: ${guess}`);
    } else {
      changes.add(1);
      const { headerLine, names } = table.layout;
      const where = headerLine === 0 ? '' : ` on line ${headerLine}`;
      log.limited.warn(
        `${path} has a new header${where}, which its rows go by from now on: ${JSON.stringify(names).slice(0, 500)}`,
      );
    }
    if (table.missing.length > 0) {
      log.limited.warn(`${path} has no column ${table.missing.join(' or ')}, which columns declares`);
    }
  };
}

function guessesOf({ layout }: Table, { headerRow, dataRow, shortRows }: Dialect): string[] {
  const { headerLine, dataLine, least, names } = layout;
  return [
    headerRow === 'auto' && headerLine > 1 && `line ${headerLine} is taken as the header; header_row overrides that`,
    dataRow === undefined &&
      headerLine > 0 &&
      dataLine > headerLine + 2 &&
      `the lines between the header and line ${dataLine} are passed over as part of it; header_row and data_row override that`,
    shortRows === undefined &&
      least !== undefined &&
      `most rows lack the last column, ${names!.at(-1)}, which is taken as empty; short_rows overrides that`,
  ].filter((guess) => guess !== false);
}
