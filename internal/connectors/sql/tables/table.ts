/** One table of the destination: what columns it has, and how it gets more. Nothing is ever dropped or narrowed. */
import { ExpectedError, Refusal } from '../../../core/base/errors.ts';
import type { Logger } from '../../../core/component/context.ts';
import type { Database } from '../database.ts';
import type { Choice } from './choose-type.ts';
import type { TableColumn } from './fit.ts';
import { quotedName, shown } from './names.ts';
import type { TableName, TableSyntax } from './syntax.ts';

const GUESS = 'Tiffin chose this type from the first values, and widens it if later ones need that.';
const CATALOG_WIDTH = 4;

export interface NewColumn extends Choice {
  readonly name: string;
}

export interface TableRules {
  /** The fields of the key, as names of columns. */
  readonly key: readonly string[];
  /** For a name that data chooses: the most tables that its schema may have. */
  readonly mostTables: number | undefined;
}

export class Table {
  readonly sql: string;
  /** Empty if there is no such table. Replaced, and never changed. */
  columns: readonly TableColumn[] = [];
  /** When the catalog was last read. */
  readAt = -Infinity;
  private readonly syntax: TableSyntax;

  constructor(
    private readonly name: TableName,
    private readonly database: Database,
    private readonly rules: TableRules,
    private readonly log: Logger,
  ) {
    this.sql = quotedName(name, database.dialect);
    this.syntax = database.dialect.tables!;
  }

  /** The column of that name or else, if there is just one, of that name in another letter case. */
  find(name: string): TableColumn | undefined {
    const alike = this.columns.filter((column) => column.name.toLowerCase() === name.toLowerCase());
    return alike.length === 1 ? alike[0] : alike.find((column) => column.name === name);
  }

  /** Says whether anything has changed. Throws a `Refusal` if the database takes the name for another table's. */
  async read(signal: AbortSignal): Promise<boolean> {
    const cells = await this.database.cells(this.syntax.columns(this.name), signal);
    const ownName = (cells[0] as string | undefined) ?? this.name.name;
    if (ownName !== this.name.name && this.rules.mostTables !== undefined)
      throw new Refusal(`the database cannot tell the table ${shown(this.name.name)} from ${shown(ownName)}`);
    const columns: TableColumn[] = [];
    for (let at = 0; at < cells.length; at += CATALOG_WIDTH) {
      const [, name, declared, comment] = cells.slice(at, at + CATALOG_WIDTH);
      columns.push({ name: name as string, declared: declared as string, isGuess: comment === GUESS });
    }
    if (columns.length > 0) await this.checkKey(signal);
    const hasChanged = JSON.stringify(columns) !== JSON.stringify(this.columns);
    if (hasChanged) this.columns = columns;
    this.readAt = performance.now();
    return hasChanged;
  }

  /** Makes the table if there is none. */
  async add(wanted: readonly NewColumn[], signal: AbortSignal): Promise<void> {
    for (let missing = wanted; (missing = missing.filter(({ name }) => !this.find(name))).length > 0;) {
      const isNew = this.columns.length === 0;
      if (isNew) await this.checkRoom(signal);
      // SQLite adds one at a time.
      const next = isNew ? missing : missing.slice(0, 1);
      const types = next.map(({ name, type }) => `${shown(name)} (${type})`).join(', ');
      const what = isNew ? `Made the table ${this.sql}, with ${types}` : `Added the column ${types} to ${this.sql}`;
      await this.alter(this.script(next, isNew), what, signal);
    }
  }

  widen({ name }: TableColumn, signal: AbortSignal): Promise<void> {
    const sql = this.syntax.widen!(this.sql, this.database.dialect.quoteName(name));
    return this.alter(sql, `Widened the column ${shown(name)} of ${this.sql} to decimal`, signal);
  }

  /** A failure counts only if the table is still as it was, since another writer may have been quicker. */
  private async alter(sql: string, what: string, signal: AbortSignal): Promise<void> {
    const failure = await this.database.execute({ sql, args: [] }, signal).then(
      () => this.log.info(what),
      (error: unknown) => ({ error }),
    );
    if (!(await this.read(signal)))
      throw failure?.error ?? new Refusal(`the database did not keep a change to ${this.sql}`);
  }

  private script(columns: readonly NewColumn[], isNew: boolean): string {
    const { syntax, rules } = this;
    const { dialect } = this.database;
    const [comments, key]: [string[], string[]] = [[], []];
    const definitions = columns.map(({ name, type, isGuess }) => {
      const [column, isKey] = [
        dialect.quoteName(name),
        isNew && rules.key.some((part) => part.toLowerCase() === name.toLowerCase()),
      ];
      const comment = isGuess ? syntax.comment?.(this.sql, column, GUESS) : undefined;
      if (isKey) key.push(column);
      if (comment && 'statement' in comment) comments.push(comment.statement);
      return [column, syntax.typeName(type, isKey), comment && 'clause' in comment ? comment.clause : []]
        .flat()
        .join(' ');
    });
    if (key.length > 0) definitions.push(`PRIMARY KEY (${key.join(', ')})`);
    const change = isNew
      ? `CREATE TABLE ${this.sql} (${definitions.join(', ')}) ${syntax.tableOptions}`
      : `ALTER TABLE ${this.sql} ADD COLUMN ${definitions[0]}`;
    return [change, ...comments].join(';\n');
  }

  private async checkRoom(signal: AbortSignal): Promise<void> {
    const { mostTables } = this.rules;
    if (mostTables === undefined) return;
    const [count] = await this.database.cells(this.syntax.countTables(this.name.schema), signal);
    if (Number(count) >= mostTables)
      throw new Refusal(`${this.sql} was not made, since there are max_tables (${mostTables}) already`);
  }

  private async checkKey(signal: AbortSignal): Promise<void> {
    const { key } = this.rules;
    const question = key.length > 0 ? this.syntax.uniqueKeys?.(this.name) : undefined;
    if (question === undefined) return;
    const sorted = (names: string): string => names.toLowerCase().split(',').sort().join();
    if ((await this.database.cells(question, signal)).some((names) => sorted(names as string) === sorted(key.join())))
      return;
    throw new ExpectedError(`${this.sql} has no primary or unique key on ${key.join(', ')}, which key needs`);
  }
}
