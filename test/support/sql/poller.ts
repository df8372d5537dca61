/** Runs a polling input in the test's own process, so that a test can poll many times, set the clock, and crash it anywhere. */
import { onTestFinished, vi } from 'vitest';
import { Database } from '../../../internal/connectors/sql/database.ts';
import sqlPoll from '../../../internal/connectors/sql/sql-poll.input.ts';
import sqlSelect from '../../../internal/connectors/sql/sql-select.input.ts';
import { FatalError } from '../../../internal/core/base/errors.ts';
import type { Context, Logger } from '../../../internal/core/component/context.ts';
import type { Input } from '../../../internal/core/component/contracts.ts';
import type { Definition } from '../../../internal/core/component/define.ts';
import type { DeadLetter, Emit } from '../../../internal/core/component/transaction.ts';
import type { Message } from '../../../internal/core/message/message.ts';
import type { Value } from '../../../internal/core/message/value.ts';
import { PartHealth } from '../../../internal/runtime/health/part.ts';

/** Stops `Date` at this time. Timers keep running. */
export function useClock(time: string) {
  vi.useFakeTimers({ toFake: ['Date'], now: new Date(time) });
  const realNow = performance.now.bind(performance);
  let passed = 0;
  const steady = vi.spyOn(performance, 'now').mockImplementation(() => realNow() + passed);
  onTestFinished(() => {
    steady.mockRestore();
    vi.useRealTimers();
  });
  return {
    /** Less than nothing sets `Date` back. */
    pass(ms: number) {
      passed += Math.max(ms, 0);
      vi.setSystemTime(Date.now() + ms);
    },
  };
}

/** Counts the statements that inputs run on their tables from now on, and the rows that they are given. */
export function watchQueries() {
  const seen = { queries: 0, rows: 0 };
  const pages = Object.getOwnPropertyDescriptor(Database.prototype, 'pages')!.value as Database['pages'];
  const spy = vi.spyOn(Database.prototype, 'pages').mockImplementation(async function* (this: Database, ...args) {
    if (!this.dialect.openTransactions?.includes(args[0].sql)) seen.queries++;
    for await (const page of pages.apply(this, args)) {
      seen.rows += page.cells.length / page.columns.length;
      yield page;
    }
  });
  onTestFinished(() => spy.mockRestore());
  return seen;
}

class Crash extends FatalError {}

/** `settings` must have no interval: each `poll` catches up once. */
export function pollerOf(definition: Definition<'input'>, settings: object) {
  const stored = new Map<string, Value>();
  const badRows: DeadLetter[] = [];
  const warnings: string[] = [];
  const { signal } = new AbortController();
  let input: Input | undefined;

  const warn = (text: string) => void warnings.push(text);
  const context = {
    name: 'source',
    stopped: signal,
    storeId: async () => '',
    log: { warn, error: warn, debug() {} },
    health: new PartHealth({ limited: { warn, error: warn, info() {} } } as Logger),
    metrics: { counter: () => ({ add() {} }), gauge: () => ({ set() {} }), observe() {} },
    positions: () => ({
      source: 'source',
      resetCommand: (key: string) => `reset ${key}`,
      load: async () => new Map(stored),
      put: (key: string, value: Value) => ({ key, value }),
      remove: (key: string) => ({ key }),
    }),
  } as unknown as Context;

  /** Forgets all that was not stored, and takes up these changes to the settings. */
  async function restart(changes: object = {}) {
    await input?.close?.();
    input = undefined;
    settings = { ...settings, ...changes };
  }
  onTestFinished(() => restart());

  /** The messages of one poll. With `commits`, it crashes instead of storing any more transactions than that. */
  async function poll(commits = Infinity) {
    const messages: Message[] = [];
    const crash = new AbortController();
    const emit: Emit = ({ batches, progress }) => {
      if (commits-- <= 0) {
        crash.abort();
        throw new Crash('crashed');
      }
      for (const batch of batches) messages.push(...batch);
      badRows.push(...progress!.badRows);
      for (const { key, value } of progress!.positions) {
        if (value === undefined) stored.delete(key);
        else stored.set(key, value);
      }
    };
    if (input === undefined) {
      input = definition.create(definition.config.parse(settings), context) as Input;
      await input.connect!(signal);
    }
    try {
      await input.run(emit, crash.signal, () => {});
    } catch (error) {
      if (!crash.signal.aborted) throw error;
    }
    if (crash.signal.aborted) await restart();
    return messages;
  }

  const field = async (name: string, commits?: number) =>
    (await poll(commits)).map((message) => (message.value as Record<string, Value>)[name]);
  return {
    stored,
    badRows,
    warnings,
    restart,
    poll,
    field,
    ids: (commits?: number) => field('id', commits) as Promise<number[]>,
  };
}

export const KINDS = ['sql_select', 'sql_poll'] as const;

/** The settings with which either input follows a table that has the columns `id` and `ts`. */
export function settingsFor(kind: (typeof KINDS)[number], connection: object, table: string, fields: object = {}) {
  if (kind === 'sql_select') return { ...connection, table, columns: ['*'], cursor: { columns: ['id'], ...fields } };
  const query = `SELECT * FROM ${table} WHERE ts > @StartTime AND ts < @EndTime`;
  const item = { name: 'item', query, start_time: '2020-01-01', datetime_fields: [{ field: 'ts', reference: true }] };
  return { ...connection, items: [item], ...fields };
}

export const followWith: (...given: Parameters<typeof settingsFor>) => ReturnType<typeof pollerOf> = (kind, ...rest) =>
  pollerOf(kind === 'sql_select' ? sqlSelect : sqlPoll, settingsFor(kind, ...rest));

export const sorted = (ids: readonly number[]) => ids.toSorted((left, right) => left - right);
