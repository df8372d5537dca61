/** Turns the messages for one table into groups of rows, and first gives the table the columns that they need. */
import { asError, Refusal } from '../../../core/base/errors.ts';
import type { Message } from '../../../core/message/message.ts';
import type { Shape } from '../../../core/message/shape.ts';
import type { Value, ValueObject } from '../../../core/message/value.ts';
import type { SqlDialect } from '../driver.ts';
import { Inserts, type Row, type RowGroup, type RowStatements } from '../row-statements.ts';
import { withPlaceholders } from '../text.ts';
import { chooseType } from './choose-type.ts';
import { TooNarrow, type TableColumn } from './fit.ts';
import { shown } from './names.ts';
import { Plan, type RowKind } from './plan.ts';
import type { NewColumn, Table } from './table.ts';

/** A row that does not fit has the catalog read again, but no more often than this. */
const FRESH_MS = 1000;
const REMEMBERED = 256;

/** Neighbouring messages that are alike. */
export interface Run extends RowKind {
  readonly shape: Shape;
  readonly messages: Message[];
}

export interface WriterRules {
  readonly key: readonly string[];
  readonly addsColumns: boolean;
  readonly mostColumns: number;
}

/** With the message of each row. */
export type Group = RowGroup & { readonly rows: Row[]; readonly messages: Message[] };

export class TableWriter {
  /** For the columns that the table had when they were made. */
  private plans = { columns: [] as readonly TableColumn[], byShape: new Map<Shape, { kind: RowKind; plan: Plan }>() };
  private readonly statements = new Map<string, RowStatements>();

  constructor(
    readonly table: Table,
    private readonly dialect: SqlDialect,
    private readonly rules: WriterRules,
  ) {}

  /** Adds the messages that cannot be written to `failures`. */
  async groupsOf(runs: readonly Run[], failures: Map<Message, Error>, signal: AbortSignal): Promise<Group[]> {
    const { table } = this;
    const readIfStale = async (): Promise<boolean> => performance.now() - table.readAt > FRESH_MS && table.read(signal);
    if (table.columns.length === 0) await table.read(signal);
    for (;;) {
      const wanted = this.newColumns(runs);
      if (wanted.length > 0 && (await readIfStale())) continue;
      await table.add(wanted, signal);
      const refused = new Map<Message, Error>();
      const groups = this.fit(runs, refused);
      if (refused.size > 0 && (await readIfStale())) continue;
      const narrow = [...refused.values()].find((error) => error instanceof TooNarrow && error.column.isGuess);
      if (narrow) await table.widen((narrow as TooNarrow).column, signal);
      else {
        for (const [message, error] of refused) failures.set(message, error);
        return groups;
      }
    }
  }

  private planFor(run: Run): Plan {
    const { table } = this;
    if (this.plans.columns !== table.columns || this.plans.byShape.size >= REMEMBERED)
      this.plans = { columns: table.columns, byShape: new Map() };
    const known = this.plans.byShape.get(run.shape);
    if (known && known.kind.source === run.source && known.kind.isDelete === run.isDelete) return known.plan;
    const kind = { fields: run.fields, source: run.source, isDelete: run.isDelete };
    const plan = new Plan(table, kind, this.rules.key, this.dialect);
    this.plans.byShape.set(run.shape, { kind, plan });
    return plan;
  }

  /** In the source's order. A field that has only been null gets none, unless its source says what type it has. */
  private newColumns(runs: readonly Run[]): NewColumn[] {
    const { table, rules } = this;
    if (table.columns.length > 0 && !rules.addsColumns) return [];
    const found = new Map<string, { name: string; field: string; run: Run; values: Value[] }>();
    for (const run of runs) {
      const { unplaced, problem } = this.planFor(run);
      if (unplaced.size === 0 || problem || run.isDelete) continue;
      const order = new Map(run.source?.map(([name], place) => [name, place]));
      const placeOf = ([field]: [string, string]): number => order.get(field) ?? order.size;
      for (const [field, name] of [...unplaced].sort((left, right) => placeOf(left) - placeOf(right))) {
        const column = found.get(name.toLowerCase()) ?? { name, field, run, values: [] };
        found.set(name.toLowerCase(), column);
        for (const { value } of run.messages)
          if ((value as ValueObject)[field] !== null) column.values.push((value as ValueObject)[field]!);
      }
    }
    const columns = [...found.values()].flatMap(({ name, field, run, values }): NewColumn | [] => {
      const choice = chooseType(run.source?.find(([own]) => own === field)?.[1] ?? null, values);
      return choice ? { name, ...choice } : [];
    });
    const allowed = columns.slice(0, Math.max(0, rules.mostColumns - table.columns.length));
    const hasKey = rules.key.every((part) => allowed.some(({ name }) => name.toLowerCase() === part.toLowerCase()));
    return table.columns.length > 0 || hasKey ? allowed : [];
  }

  private fit(runs: readonly Run[], refused: Map<Message, Error>): Group[] {
    const groups: Group[] = [];
    for (const run of runs) {
      const plan = this.planFor(run);
      // There is nothing to delete.
      if (run.isDelete && this.table.columns.length === 0 && !plan.problem) continue;
      const by = this.statementsFor(plan.columns, run.isDelete);
      if (groups.at(-1)?.by !== by) groups.push({ by, rows: [], messages: [] });
      const { rows, messages } = groups.at(-1)!;
      for (const message of run.messages) {
        try {
          rows.push(plan.row(message.value as ValueObject, this.noColumn));
          messages.push(message);
        } catch (error) {
          refused.set(message, asError(error));
        }
      }
    }
    return groups.filter(({ rows }) => rows.length > 0);
  }

  private readonly noColumn = (field: string): Error => {
    const { table, rules } = this;
    if (table.columns.length === 0)
      return new Refusal(`${table.sql} cannot be made from a row with no value for its key`);
    const why = rules.addsColumns ? `it has max_columns (${rules.mostColumns}) already` : 'new_fields is refuse';
    return new Refusal(`${table.sql} has no column for the field ${shown(field)}, and ${why}`);
  };

  private statementsFor(written: readonly TableColumn[], isDelete: boolean): RowStatements {
    const columns = written.map(({ name }) => this.dialect.quoteName(name));
    const id = `${isDelete} ${columns.join()}`;
    if (this.statements.size >= REMEMBERED) this.statements.clear();
    if (!this.statements.has(id)) this.statements.set(id, isDelete ? this.deletes(columns) : this.inserts(columns));
    return this.statements.get(id)!;
  }

  private deletes(key: readonly string[]): RowStatements {
    const text = `DELETE FROM ${this.table.sql} WHERE ${key.map((column) => `${column} = ?`).join(' AND ')}`;
    const sql = withPlaceholders(text, this.dialect);
    return { statements: (rows) => rows.map((args) => ({ sql, args })) };
  }

  private inserts(columns: string[]): RowStatements {
    const { dialect, table } = this;
    const syntax = dialect.tables!;
    const key = this.rules.key.map((part) => dialect.quoteName(table.find(part)?.name ?? part));
    const assignments = columns
      .filter((column) => !key.includes(column))
      .map((column) => `${column} = ${syntax.incoming(column)}`);
    return new Inserts(dialect, {
      table: table.sql,
      columns,
      prefix: '',
      suffix: key.length > 0 ? syntax.onConflict(key, assignments) : '',
    });
  }
}
