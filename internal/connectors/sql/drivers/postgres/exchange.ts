import type { Connection, FieldDef, Submittable } from 'pg';
import { distinctColumns } from '../../cells.ts';
import type { Cell, Column, RowPage, Statement } from '../../driver.ts';
import type { PageQueue } from '../../page-queue.ts';
import type { DataRow } from './raw-text.ts';
import { columnOf, readerOf, type Reader } from './values.ts';
import { Wire } from './wire.ts';

/** The whole result of each execution of one statement. */
export class ResultList {
  columns: readonly Column[] = [];
  cells: Cell[] = [];
  readonly results: RowPage[][] = [];

  endRow(): void {}

  endResult(): void {
    this.results.push(this.cells.length === 0 ? [] : [{ columns: this.columns, cells: this.cells }]);
    this.cells = [];
  }
}

export interface ExchangeOptions {
  /** What the request runs, for making sense of an error. */
  readonly statements?: readonly Statement[];
  /** Where rows go; without it they are dropped. A queue gets those of the first result only. */
  readonly rows?: PageQueue | ResultList;
  /** Whether the request starts with a statement of our own, whose result is dropped. */
  readonly hasPrelude?: boolean;
  /** What columns of text need, if anything. */
  readonly text?: Omit<Column, 'name'> | undefined;
  /** Called when the server is ready for a COPY's rows. */
  readonly copyIn?: () => void;
}

/** One request and all that the server says to it. pg calls the `handle…` methods. */
export class Exchange implements Submittable {
  isOver = false;
  /** The types of the placeholders, if the request described a statement. */
  parameterTypes: readonly number[] = [];
  private rows: ExchangeOptions['rows'];
  private isInPrelude: boolean;
  private readers: readonly (Reader | undefined)[] | undefined;

  constructor(
    private readonly request: Wire,
    private readonly options: ExchangeOptions,
    private readonly onEnd: (error?: Error) => void,
  ) {
    this.isInPrelude = options.hasPrelude ?? false;
    if (!this.isInPrelude) this.rows = options.rows;
  }

  submit(connection: Connection): void {
    connection.stream.write(this.request.bytes());
  }

  handleRowDescription({ fields }: { fields: readonly FieldDef[] }): void {
    if (this.rows === undefined) return;
    this.rows.columns = distinctColumns(
      fields.map(({ name, dataTypeID }) => columnOf(name, dataTypeID, this.options.text)),
    );
    this.readers = fields.map(({ dataTypeID }) => readerOf(dataTypeID));
  }

  handleDataRow({ fields, length }: DataRow): void {
    if (this.rows === undefined) return;
    const { cells } = this.rows;
    for (let index = 0; index < fields.length; index++) {
      const text = fields[index]!;
      const read = this.readers![index];
      cells.push(read === undefined || text === null ? text : read(text as string));
    }
    this.rows.endRow(length);
  }

  handleCommandComplete(): void {
    if (this.isInPrelude) [this.rows, this.isInPrelude] = [this.options.rows, false];
    else if (this.rows instanceof ResultList) this.rows.endResult();
    else if (this.readers !== undefined) this.rows = undefined;
  }

  handleCopyInResponse(connection: Connection): void {
    if (this.options.copyIn) this.options.copyIn();
    else connection.stream.write(new Wire().copyFail('there are no rows to send').bytes());
  }

  handleCopyData(): void {}

  handleEmptyQuery(): void {}

  handleReadyForQuery(): void {
    this.end();
  }

  handleError(error: Error): void {
    this.end(error);
  }

  private end(error?: Error): void {
    this.isOver = true;
    this.onEnd(error);
  }
}
