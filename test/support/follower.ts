/** Runs `csv_tail` or `file_tail` on real files in the test's own process, so that many cases can wait at once. */
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { TestContext } from 'vitest';
import csvTail from '../../internal/connectors/file/csv-tail.input.ts';
import fileTail from '../../internal/connectors/file/file-tail.input.ts';
import { AckWaits } from '../../internal/core/base/ack-waits.ts';
import type { Context, Logger } from '../../internal/core/component/context.ts';
import type { Input } from '../../internal/core/component/contracts.ts';
import type { Transaction } from '../../internal/core/component/transaction.ts';
import type { Message } from '../../internal/core/message/message.ts';
import { PartHealth } from '../../internal/runtime/health/part.ts';
import { eventually } from './tiffin.ts';

type Content = string | Uint8Array;

export function follower(
  { onTestFinished, expect }: TestContext,
  settings: object = {},
  files: Record<string, Content> = {},
) {
  const folder = fs.mkdtempSync(join(tmpdir(), 'tiffin-tail-'));
  const path = (name: string) => join(folder, name);
  const stored = new Map<string, unknown>();
  const transactions: Transaction[] = [];
  const messages: Message[] = [];
  const badRows: { text: string; reason: string; line: unknown }[] = [];
  const logged: string[] = [];
  const incomplete: string[] = [];
  const metrics = new Map<string, () => number>();
  let pressure: Promise<void> | undefined;
  let stop = async () => {};

  const note = (text: string) => void logged.push(text);
  const log = { info: note, warn: note, error: note };
  const context = {
    ackWaits: new AckWaits(),
    name: 'plant',
    rereads() {},
    log: { ...log, limited: log },
    health: new PartHealth({ limited: log } as Logger),
    incomplete: (reason: string) => void incomplete.push(reason),
    metrics: {
      observe: (name: string, read: () => number) => metrics.set(name, read),
      counter(name: string) {
        let total = 0;
        metrics.set(name, () => total);
        return { add: (amount: number) => (total += amount) };
      },
    },
    positions: () => ({
      source: 'plant',
      load: async () => structuredClone(stored),
      former: async () => new Map(),
      put: (key: string, value: unknown) => ({ key, value }),
      remove: (key: string) => ({ key, value: undefined }),
    }),
  } as unknown as Context;

  function emit(transaction: Transaction) {
    const { batches, progress, ack } = transaction;
    transactions.push(transaction);
    for (const message of batches.flat()) messages.push(message);
    for (const {
      batch: [message],
      reason,
    } of progress!.badRows) {
      badRows.push({ text: message.text, reason, line: message.metadata.line });
    }
    for (const { key, value } of progress!.positions) {
      if (value === undefined) stored.delete(key);
      else stored.set(key, structuredClone(value));
    }
    ack();
    return pressure;
  }

  /** Resolves once the first poll is done. `ended` resolves when the input does. */
  async function start(changes: object = {}) {
    await stop();
    const fields: Record<string, unknown> = { poll_interval: '20ms', ...settings, ...changes };
    const input = (
      typeof fields.path === 'string'
        ? fileTail.create(fileTail.config.parse({ ...fields, path: path(fields.path) }), context)
        : csvTail.create(
            csvTail.config.parse({ ...fields, paths: ((fields.paths as string[]) ?? ['*.csv']).map(path) }),
            context,
          )
    ) as Input;
    const abort = new AbortController();
    await input.connect!(abort.signal);
    const ended = input.run(emit, abort.signal);
    stop = async () => {
      abort.abort();
      await ended;
      await input.close!();
    };
    return { ended };
  }

  function write(name: string, content: Content) {
    fs.mkdirSync(dirname(path(name)), { recursive: true });
    fs.writeFileSync(path(name), content);
  }

  for (const [name, content] of Object.entries(files)) write(name, content);
  onTestFinished(async () => {
    await stop();
    fs.rmSync(folder, { recursive: true });
  });
  /** Each row's values, in the order of their names. */
  const rows = () =>
    messages.map((message) => (message.isStructured ? Object.values(JSON.parse(message.text)).join() : message.text));
  const metric = (name: string) => (metrics.get(`csv_tail_${name}`) ?? metrics.get(`file_tail_${name}`))!();

  return {
    path,
    stored,
    transactions,
    messages,
    badRows,
    logged,
    incomplete,
    start,
    write,
    rows,
    metric,
    stop: () => stop(),
    runToEnd: async (changes: object = {}) => (await start({ ...changes, follow: false })).ended,
    append: (name: string, content: Content) => fs.appendFileSync(path(name), content),
    rename: (from: string, to: string) => fs.renameSync(path(from), path(to)),
    remove: (name: string) => fs.rmSync(path(name)),
    /** Writes a copy and renames it over the file. */
    save(name: string, content: Content) {
      write('saving.tmp', content);
      fs.renameSync(path('saving.tmp'), path(name));
    },
    overwrite(name: string, offset: number, content: string) {
      const file = fs.openSync(path(name), 'r+');
      fs.writeSync(file, content, offset);
      fs.closeSync(file);
    },
    /** Applies back-pressure from the next transaction on, until the result is called. */
    press() {
      let release!: () => void;
      pressure = new Promise((resolve) => (release = resolve));
      return () => ((pressure = undefined), release());
    },
    sees: (...expected: string[]) => eventually(() => expect(rows()).toEqual(expected), 20_000),
    shows: (name: string, value: number) => eventually(() => expect(metric(name)).toBe(value), 20_000),
    says: (text: RegExp) => eventually(() => expect(logged.join('\n')).toMatch(text), 20_000),
  };
}
