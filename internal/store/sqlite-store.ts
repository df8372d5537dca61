/** A file while Tiffin runs on it: the part that a queue and a state file share. */
import { resolve } from 'node:path';
import { asBuffer } from '../core/base/bytes.ts';
import { describeError, ExpectedError, FatalError } from '../core/base/errors.ts';
import { Notifier } from '../core/base/notifier.ts';
import { hidePasswords } from '../core/base/secrets.ts';
import { bufferCommand } from '../core/base/wording.ts';
import type { StageContext } from '../core/component/context.ts';
import type { Store, StoreHost } from '../core/component/contracts.ts';
import { OWN_SOURCE, type Emit, type Progress } from '../core/component/transaction.ts';
import type { Value } from '../core/message/value.ts';
import { StoreClient } from './client.ts';
import { serveControl } from './control.ts';
import { MARKS, Seats } from './custody.ts';
import type { Operations } from './file/operations.ts';
import { Monitor } from './monitor.ts';
import { isOperatorCall, type LiveStatus } from './operated.ts';
import type { StoreSettings } from './protocol.ts';
import { Replay } from './replay.ts';
import { StoreTroubles } from './troubles.ts';
import { WriteBuilder } from './write-builder.ts';

/** An error's text may differ on every attempt, and each one noted is a commit. */
const NOTE_ERROR_EVERY_MS = 10_000;

interface Opened {
  readonly client: StoreClient;
  readonly host: StoreHost;
  readonly builder: WriteBuilder;
  readonly monitor: Monitor;
  readonly troubles: StoreTroubles;
  readonly replay: Replay;
}

export class SqliteStore implements Store {
  readonly changed = new Notifier();
  /** Set while an output needs it. */
  custody: Seats | undefined;
  private opened: Opened | undefined;
  private stopServing: (() => Promise<void>) | undefined;
  private noted: { error: string; at: number } | undefined;

  /** `enqueue` is the way into the file's queue. A state file has none. */
  constructor(
    private readonly settings: StoreSettings,
    private readonly context: StageContext,
    private readonly enqueue?: Emit,
  ) {
    context.claim(`the file ${resolve(settings.path)}`);
  }

  get client(): StoreClient {
    return this.opened!.client;
  }

  get path(): string {
    return this.settings.path;
  }

  get letters(): Store['letters'] {
    const { deadLetters = 0, setAside = 0 } = this.opened?.client.state ?? {};
    return { held: deadLetters, added: setAside };
  }

  get isFull(): boolean {
    return this.opened?.client.state.full !== undefined;
  }

  get outputError(): string | undefined {
    return this.opened?.host.outputError();
  }

  async open(host: StoreHost): Promise<void> {
    const { context, settings } = this;
    const monitor = new Monitor(settings, context.metrics);
    const troubles = new StoreTroubles(settings, context);
    const client = await StoreClient.open(settings, {
      changed: (state) => {
        monitor.update(state);
        troubles.update(state);
        this.noteOutputError(NOTE_ERROR_EVERY_MS);
        this.changed.notify();
      },
      note: ({ text, level }) => (level === 'loss' ? context.incomplete(text) : context.log[level](text)),
      failed: (error) => context.fail(error),
    });
    monitor.update(client.state);
    troubles.update(client.state);
    if (host.needsSeats) this.custody = new Seats(client, (positions) => void this.commit({ positions, badRows: [] }));
    const replay = new Replay(this, { ...host, resubmit: this.enqueue ?? host.resubmit }, context);
    this.opened = { client, host, monitor, troubles, replay, builder: new WriteBuilder(client.records, context.name) };
    if (this.custody) await this.takeCustody(this.custody);
    try {
      this.stopServing = await serveControl(settings.path, (name, args) => this.answer(name, args));
    } catch (error) {
      context.log.warn(`\`tiffin buffer\` cannot reach ${settings.path} while Tiffin runs: ${describeError(error)}`);
    }
  }

  async positions(source: string): Promise<Map<string, Value>> {
    const { client } = this;
    const positions = new Map<string, Value>();
    for (const { key, record } of await client.call('positions', source)) {
      if (record === undefined) {
        throw new FatalError(
          `The stored position "${key}" of "${source}" fails its checksum. Set it anew, or forget it with ` +
            `\`${bufferCommand('positions reset', this.path, source, key)}\`.`,
        );
      }
      positions.set(key, client.records.readValue(asBuffer(record)));
    }
    return positions;
  }

  sources(): Promise<string[]> {
    return this.client.call('sources');
  }

  commit(progress: Progress): Promise<void> {
    const { client, builder } = this.opened!;
    builder.addProgress(this.custody?.marked(progress) ?? progress);
    // Behind a queue, a dead letter takes the place of a row, and so never waits for room.
    const committing = client.call(this.enqueue ? 'record' : 'admit', builder.finish());
    // It fails only once the program is ending. Never resolving leaves whatever waits for it unacknowledged.
    return new Promise((committed) => void committing.then(() => committed()).catch(() => {}));
  }

  replay(): ReturnType<Store['replay']> {
    return this.opened!.replay.run();
  }

  takePeak(): number {
    return this.opened?.monitor.takePeak() ?? 0;
  }

  async close(): Promise<void> {
    await this.stopServing?.();
    this.noteOutputError(0);
    await this.opened?.client.close();
    this.opened?.troubles.close();
  }

  /** A destination knows a file by its id, so it has no record of what a backup has delivered. */
  private async takeCustody(seats: Seats): Promise<void> {
    await seats.load(await this.positions(MARKS));
    const known = (await this.positions(OWN_SOURCE)).get('file');
    if (known === seats.fileId) return;
    await this.commit({ positions: [{ source: OWN_SOURCE, key: 'file', value: seats.fileId }], badRows: [] });
    const advice = `${this.path} is a backup or a salvaged copy. Rows that were delivered since it was made may be delivered again.`;
    if (known !== undefined) this.context.health.lost({ kind: 'rows may repeat', advice, detail: advice });
  }

  /** Keeps the error in the file, for `status` to show after Tiffin has stopped. */
  private noteOutputError(sinceMs: number): void {
    const error = this.outputError;
    if (error === undefined || error === this.noted?.error) return;
    if (this.noted !== undefined && performance.now() - this.noted.at < sinceMs) return;
    this.noted = { error, at: performance.now() };
    this.client.call('noteOutputError', hidePasswords(error)).catch(() => {});
  }

  private async answer(name: string, args: unknown[]): Promise<unknown> {
    if (name === 'replay') return (await this.replay()).settled;
    if (name === 'live') {
      const { outputError, settings } = this;
      const { monitor, host } = this.opened!;
      return {
        settings,
        outputError: outputError && hidePasswords(outputError),
        findings: host.findings(),
        ...monitor.forecast(),
      } satisfies LiveStatus;
    }
    if (!isOperatorCall(name)) throw new ExpectedError(`"${name}" is not an operator's call`);
    return this.client.call(name, ...(args as Parameters<Operations[typeof name]>));
  }
}
