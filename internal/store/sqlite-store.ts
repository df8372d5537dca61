/** A file while Tiffin runs on it: the part that a queue and a state file share. */
import { resolve } from 'node:path';
import { asBuffer } from '../base/bytes.ts';
import { FatalError } from '../base/errors.ts';
import { Notifier } from '../base/notifier.ts';
import type { Context } from '../component/context.ts';
import type { Store, StoreHost } from '../component/contracts.ts';
import type { Progress } from '../component/transaction.ts';
import type { Value } from '../message/value.ts';
import { StoreClient } from './client.ts';
import { Monitor } from './monitor.ts';
import type { StoreSettings } from './protocol.ts';
import { WriteBuilder } from './write-builder.ts';

export class SqliteStore implements Store {
  readonly changed = new Notifier();
  private opened: { client: StoreClient; builder: WriteBuilder; monitor: Monitor } | undefined;

  /**
   * `lane` is the one that `commit` uses. Dead letters that take the place of a queue's rows never wait for room.
   */
  constructor(
    private readonly settings: StoreSettings,
    private readonly context: Context,
    private readonly lane: 'admit' | 'record',
  ) {
    context.claim(`the file ${resolve(settings.path)}`);
  }

  get client(): StoreClient {
    return this.opened!.client;
  }

  async open(_host: StoreHost): Promise<void> {
    const { context } = this;
    const monitor = new Monitor(this.settings, context);
    const client = await StoreClient.open(this.settings, {
      changed: (state) => {
        monitor.update(state);
        this.changed.notify();
      },
      note: (text) => context.log.info(text),
      failed: (error) => context.fail(error),
    });
    monitor.update(client.state);
    this.opened = { client, builder: new WriteBuilder(client.records, context.name), monitor };
  }

  async positions(source: string): Promise<Map<string, Value>> {
    const { client } = this;
    const positions = new Map<string, Value>();
    for (const { key, record } of await client.call('positions', source)) {
      if (record === undefined) {
        throw new FatalError(
          `The stored position "${key}" of "${source}" fails its checksum. Set or reset it with ` +
            `\`tiffin buffer positions\` on ${this.settings.path}.`,
        );
      }
      positions.set(key, client.records.readValue(asBuffer(record)));
    }
    return positions;
  }

  commit(progress: Progress): Promise<void> {
    const { client, builder } = this.opened!;
    builder.addProgress(progress);
    // It fails only once the program is ending. Never resolving leaves whatever waits for it unacknowledged.
    return new Promise(
      (committed) =>
        void client.call(this.lane, builder.finish()).then(
          () => committed(),
          () => {},
        ),
    );
  }

  async close(): Promise<void> {
    await this.opened?.client.close();
    this.opened?.monitor.reportDrops();
  }
}
