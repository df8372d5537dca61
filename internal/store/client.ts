/** The main thread's end of an open file. Operations reach the store's thread in the order that they are asked for. */
import { ExpectedError, FatalError } from '../core/base/errors.ts';
import type { Operations } from './file/operations.ts';
import type { Note, Report, Request, StoreSettings, StoreState, Write } from './protocol.ts';
import { Records } from './record.ts';
import { takeSeat, type Seat } from './threads.ts';

export interface StoreEvents {
  changed?(state: StoreState): void;
  note?(note: Note): void;
  /** The file has turned out to be unusable after it was opened. Every call fails with this error from now on. */
  failed?(error: FatalError): void;
}

interface Caller {
  resolve(result: unknown): void;
  reject(error: Error): void;
}

/** These hand their bytes over. */
const WRITES = new Set<keyof Operations>(['admit', 'record', 'trim']);

export class StoreClient {
  readonly records: Records;
  /** As of the last commit. It follows just after the calls in that commit have resolved. */
  state!: StoreState;
  private readonly seat: Seat;
  private readonly callers = new Map<number, Caller>();
  private calls = 0;
  private ended: Error | undefined;

  /** Throws a `FatalError` if the file cannot be ours. */
  static async open(settings: StoreSettings, events: StoreEvents = {}): Promise<StoreClient> {
    const client = new StoreClient(settings, events);
    client.state = await client.call('state');
    return client;
  }

  private constructor(
    readonly settings: StoreSettings,
    private readonly events: StoreEvents,
  ) {
    this.seat = takeSeat(settings, (error) => this.fail(`Cannot use ${settings.path}: ${error.message}`));
    this.seat.port.on('message', (report: Report) => this.receive(report));
    // msgpackr loads while the thread starts.
    this.records = new Records();
  }

  call<Name extends keyof Operations>(
    name: Name,
    ...args: Parameters<Operations[Name]>
  ): Promise<Awaited<ReturnType<Operations[Name]>>> {
    if (this.ended) return Promise.reject(this.ended);
    const request: Request = [this.calls++, name, args];
    this.seat.port.postMessage(request, WRITES.has(name) ? [(args[0] as Write).bytes.buffer] : []);
    return new Promise((resolve, reject) => this.callers.set(request[0], { resolve, reject }));
  }

  /** Commits what is waiting if it can. Whatever cannot be committed fails. */
  async close(): Promise<void> {
    let hasFailed = true;
    try {
      if (this.ended) return;
      this.state = await this.call('close');
      hasFailed = false;
    } finally {
      await this.seat.leave(hasFailed);
      this.end(new ExpectedError(`${this.settings.path} is closed`));
    }
  }

  private receive(report: Report): void {
    if (report.kind === 'fatal') return this.fail(report.error);
    if (report.kind === 'note') return this.events.note?.(report.note);
    if (report.kind === 'state') {
      this.state = report.state;
      return this.events.changed?.(report.state);
    }
    const caller = this.callers.get(report.id);
    this.callers.delete(report.id);
    if (report.kind === 'result') caller?.resolve(report.result);
    else caller?.reject(new ExpectedError(report.error));
  }

  private fail(reason: string): void {
    const error = new FatalError(reason);
    if (this.state !== undefined && !this.ended) this.events.failed?.(error);
    this.end(error);
    void this.seat.leave(true);
  }

  private end(error: Error): void {
    this.ended ??= error;
    for (const caller of this.callers.values()) caller.reject(this.ended);
    this.callers.clear();
  }
}
