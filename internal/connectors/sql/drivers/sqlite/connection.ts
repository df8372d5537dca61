import { ExpectedError } from '../../../../core/base/errors.ts';
import { Fifo } from '../../../../core/base/fifo.ts';
import { startWorker } from '../../../../core/base/modules.ts';
import { distinctColumns } from '../../cells.ts';
import type { Access, Column, Connection, Result, Statement } from '../../driver.ts';
import type { Address } from './dsn.ts';
import { classify, endsSession } from './errors.ts';
import type { Reply, Request, Run, StoredPage } from './protocol.ts';
import { columnOf, toCells, toStored } from './values.ts';

/** SQLite's calls block, so each connection has a thread. It is stopped by a message: `terminate` could abort the process. */
export class SqliteConnection implements Connection {
  isBroken = false;
  private readonly worker = startWorker('sqlite');
  private readonly waiting = new Fifo<(reply: Reply) => void>();
  private readonly exited: Promise<void>;
  private stopped: Reply | undefined;

  constructor(
    private readonly address: Address,
    private readonly access: Access,
  ) {
    let reason = 'the SQLite connection has closed';
    this.worker.on('message', (reply: Reply) => this.waiting.shift()?.(reply));
    this.worker.on('error', (error: Error) => (reason = error.message));
    this.exited = new Promise((resolve) => {
      this.worker.on('exit', () => {
        this.isBroken = true;
        this.stopped = { failure: { message: reason, code: undefined } };
        while (this.waiting.length > 0) this.waiting.shift()!(this.stopped);
        resolve();
      });
    });
  }

  /** Waits for the thread, whose start is no part of the time that the database takes to answer. */
  async started(): Promise<this> {
    this.pageOf(await this.ask({ type: 'start' }));
    return this;
  }

  async open(): Promise<void> {
    this.pageOf(await this.ask({ type: 'open', address: this.address, access: this.access }));
  }

  query({ sql, args }: Statement): Result {
    let coming: Promise<Reply> | undefined = this.ask({
      type: 'query',
      sql,
      args: args.map((cell) => toStored(cell, this.address)),
    });
    let columns: readonly Column[] | undefined;
    return {
      next: async () => {
        if (coming === undefined) return undefined;
        const page = this.pageOf(await coming, [{ sql, args }])!;
        coming = page.isLast ? undefined : this.ask({ type: 'next' });
        columns ??= distinctColumns(page.columns!.map(columnOf));
        return page.cells.length === 0 ? undefined : { columns, cells: toCells(page.cells) };
      },
    };
  }

  async transact(statements: readonly Statement[], isRehearsal = false): Promise<void> {
    const runs: Run[] = [];
    for (const { sql, args } of statements) {
      let run = runs.at(-1);
      if (run?.sql !== sql || run.width !== args.length)
        runs.push((run = { sql, times: 0, width: args.length, args: [] }));
      run.times++;
      for (const cell of args) run.args.push(toStored(cell, this.address));
    }
    this.pageOf(await this.ask({ type: 'transact', runs, isRehearsal }), statements);
  }

  rehearse(statement: Statement): Promise<void> {
    return this.transact([statement], true);
  }

  close(): Promise<void> {
    this.isBroken = true;
    // A query cannot be interrupted, and Node would wait for its thread for ever instead of exiting.
    const exitRegardless = (): void => void process.kill(process.pid, 'SIGKILL');
    if (this.waiting.length > 0) process.once('exit', exitRegardless);
    void this.ask({ type: 'close' });
    return this.exited.then(() => void process.off('exit', exitRegardless));
  }

  private ask(request: Request): Promise<Reply> {
    if (this.stopped !== undefined) return Promise.resolve(this.stopped);
    this.worker.postMessage(request);
    return new Promise((resolve) => this.waiting.push(resolve));
  }

  private pageOf({ page, failure }: Reply, statements: readonly Statement[] = []): StoredPage | undefined {
    if (failure === undefined) return page;
    if (!endsSession(failure)) throw classify(failure, statements);
    this.isBroken = true;
    throw new ExpectedError(`${this.address.path}: ${failure.message}`);
  }
}
