/** The threads that stores run on. Each costs about 25 MB, so beyond the first few, stores share them. */
import { MessageChannel, type MessagePort } from 'node:worker_threads';
import { startWorker } from '../core/base/modules.ts';
import type { Opening, StoreSettings } from './protocol.ts';
import { asError } from '../core/base/errors.ts';

const MOST_THREADS = 4;

export interface Seat {
  readonly port: MessagePort;
  /** A store that failed leaves descriptors behind. Its thread then takes no new stores, so that it can end. */
  leave(hasFailed: boolean): Promise<void>;
}

const open = new Set<StoreThread>();

export function takeSeat(settings: StoreSettings, crashed: (error: Error) => void): Seat {
  const thread = open.size < MOST_THREADS ? new StoreThread() : [...open].toSorted((a, b) => a.load - b.load)[0]!;
  return thread.seat(settings, crashed);
}

class StoreThread {
  // What it allocates is mostly buffers, which only a collection frees.
  private readonly worker = startWorker('store', { resourceLimits: { maxYoungGenerationSizeMb: 2 } });
  private readonly stores = new Set<(error: Error) => void>();

  constructor() {
    open.add(this);
    this.worker.on('error', (error) => {
      open.delete(this);
      for (const crashed of this.stores) crashed(asError(error));
    });
  }

  get load(): number {
    return this.stores.size;
  }

  seat(settings: StoreSettings, crashed: (error: Error) => void): Seat {
    const { port1: port, port2 } = new MessageChannel();
    this.stores.add(crashed);
    this.worker.postMessage({ settings, port: port2 } satisfies Opening, [port2]);
    const leave = async (hasFailed: boolean): Promise<void> => {
      port.close();
      this.stores.delete(crashed);
      if (hasFailed || this.load === 0) open.delete(this);
      if (this.load === 0) await this.worker.terminate();
    };
    return { port, leave };
  }
}
