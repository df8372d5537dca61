/**
 * A queue on disk: the `sqlite` buffer, and the backlog of a `buffered` output.
 *
 * - A transaction is acknowledged only once its batches and its progress have committed, together.
 * - Batches are stored a page at a time. They leave in order, and only when all that came of them is delivered.
 * - A page that cannot be read, or a batch that fails its post-processors, moves to the dead letters whole.
 */
import { z } from 'zod';
import { aborted, Pacer, sleep, untilAborted } from '../core/base/clock.ts';
import type { StageContext } from '../core/component/context.ts';
import type { Checkpoint, MessageBuffer, Processor } from '../core/component/contracts.ts';
import { childProcessors, size } from '../core/component/fields.ts';
import type { Emit } from '../core/component/transaction.ts';
import { withholding } from '../runtime/flow/checkpoint.ts';
import { processing, type Stage } from '../runtime/flow/processing.ts';
import { Backlog } from './backlog.ts';
import { Intake } from './intake.ts';
import { Outlet } from './outlet.ts';
import { SqliteStore } from './sqlite-store.ts';

const OUTAGE_CHECK_MS = 50;

export const queueFields = z.strictObject({
  path: z.string().min(1).describe('The database file. It and its folder are made if they are missing.'),
  pre_processors: childProcessors.describe('Applied to each batch before it is stored, such as to compress it.'),
  post_processors: childProcessors.describe(
    'Applied to each batch as it is read back. A batch that fails them becomes a dead letter, as it was stored.',
  ),
  max_size: size
    .prefault(0)
    .describe('The most that the backlog and dead letters may take up, such as `2GB`; 0 for no limit.'),
  min_free_space: size
    .optional()
    .describe('The free space to leave on the disk. By default a tenth of the disk, up to 256 MiB.'),
  when_full: z
    .enum(['block', 'drop_oldest'])
    .default('block')
    .describe(
      'At either limit, `block` pauses the input and loses nothing. `drop_oldest` discards the oldest messages.',
    ),
  sync: z
    .enum(['full', 'normal'])
    .default('full')
    .describe('`full` syncs each commit. With `normal`, a power cut can lose the latest acknowledged messages.'),
});

export class Queue implements MessageBuffer {
  readonly store: SqliteStore;
  readonly send: Emit;
  private readonly entrance: Stage;
  private readonly checkpoint: Checkpoint;
  private readonly postProcessors: Processor;
  private opened: { intake: Intake; backlog: Backlog } | undefined;
  private outlet: Outlet | undefined;
  private ended = false;

  constructor(
    config: z.output<typeof queueFields>,
    private readonly context: StageContext,
  ) {
    const { path, sync, max_size: maxSize, min_free_space: minFreeSpace, when_full: whenFull } = config;
    this.store = new SqliteStore({ path, sync, maxSize, minFreeSpace, whenFull }, context, (sent) => this.send(sent));
    const store: Emit = (transaction) => this.parts.intake.send(transaction);
    const checkpoint = (this.checkpoint = context.checkpoint('pre_processors', 'into store'));
    this.entrance = processing(context.processors(config.pre_processors), checkpoint, withholding(checkpoint, store));
    this.send = this.entrance.send;
    this.postProcessors = context.processors(config.post_processors);
  }

  end(): void {
    void this.whenStored().then(() => {
      this.ended = true;
      this.store.changed.notify();
    });
  }

  async run(emit: Emit, signal: AbortSignal): Promise<void> {
    const { backlog } = this.parts;
    const outlet = (this.outlet = new Outlet(
      this.store.client,
      this.store.custody,
      this.postProcessors,
      this.checkpoint,
      emit,
      this.context,
    ));
    const pacer = new Pacer();
    const halted = (): boolean => signal.aborted || this.context.stopping.aborted;
    void this.store.replay();
    const deliverAll = async (): Promise<void> => {
      while (!halted()) {
        if (backlog.hasMore) await outlet.send(await backlog.next()).then(() => pacer.pause());
        else if (this.ended) return;
        else if (this.store.isFull) await this.context.ackWaits.during(this.store.changed.next());
        else await this.store.changed.next();
      }
    };
    await untilAborted(untilAborted(deliverAll(), signal), this.context.stopping);
  }

  async close(): Promise<void> {
    if (this.outlet === undefined) return;
    await untilAborted(Promise.race([this.outlet.settled(), this.waitIsInVain()]), this.context.stopped);
    this.outlet.close();
  }

  /** At shutdown an outage is not worth waiting out, since the rows are safe where they are. */
  private async waitIsInVain(): Promise<void> {
    const { stopping, stopped } = this.context;
    await aborted(stopping);
    while (!stopped.aborted && this.store.outputError === undefined) await sleep(OUTAGE_CHECK_MS, stopped);
  }

  private get parts(): { intake: Intake; backlog: Backlog } {
    if (this.opened === undefined) {
      const backlog = new Backlog(this.store.client, () => this.store.changed.notify());
      this.opened = { backlog, intake: new Intake(this.store.client, backlog, this.context) };
    }
    return this.opened;
  }

  private async whenStored(): Promise<void> {
    await (
      await this.store.replay()
    ).settled;
    await this.entrance.idle();
    await this.parts.intake.idle();
  }
}
