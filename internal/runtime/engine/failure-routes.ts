/** Where a message goes that nothing has handled: to the dead letters, or back to whoever sent it. */
import { untilAborted } from '../../core/base/clock.ts';
import { Rejection } from '../../core/base/errors.ts';
import { once } from '../../core/base/once.ts';
import type { Context } from '../../core/component/context.ts';
import type { Checkpoint } from '../../core/component/contracts.ts';
import { byReason, type DeadLetter, type Failures } from '../../core/component/transaction.ts';
import type { Message } from '../../core/message/message.ts';
import type { Config } from '../config/load.ts';
import type { Owner } from '../health/board.ts';
import type { FlagReaders } from './flag-readers.ts';
import type { Lifetime } from './lifetime.ts';
import type { Outages } from './outages.ts';
import type { Services } from './services.ts';
import type { Stores } from './stores.ts';

export class FailureRoutes {
  private readonly isBuffered: boolean;

  constructor(
    config: Config,
    private readonly services: Pick<Services, 'labels' | 'entrances'>,
    private readonly lifetime: Lifetime,
    private readonly stores: Stores,
    private readonly readers: FlagReaders,
    private readonly outages: Outages,
  ) {
    this.isBuffered = config.settings.buffer.definition.holds !== undefined;
  }

  checkpoint(owner: Owner, field: string, side?: 'into store'): Checkpoint {
    const { lifetime, stores, isBuffered } = this;
    const { stream } = this.services.labels;
    const entrance = `${stream ? `${stream}/` : ''}${owner.label || owner.path}.${field}`;
    const isInput = owner.definition?.kind === 'input';
    const isLast = once(() => !this.readers.after(`${owner.path}.${field}`));
    const open = this.services.entrances.declare(entrance, isInput || side ? lifetime.inputEnded : lifetime.stopped);
    const isAnswered = (message: Message): boolean => this.isAnswered(message, owner.path);
    return {
      entrance,
      stopped: lifetime.stopped,
      get isLast() {
        return isLast();
      },
      isBeforeStore: side !== undefined || (isInput && isBuffered),
      get lettersTravel() {
        return side !== undefined || (isInput && stores.main !== undefined);
      },
      open: (emit) => open(isInput ? lifetime.whileReading(emit) : emit),
      setAside: async (letters) =>
        !letters.some(({ batch }) => batch.some(isAnswered)) && stores.setAside(letters, owner.path),
      awaitAck: (acknowledged) => untilAborted(lifetime.ackWaits.during(acknowledged), lifetime.stopped),
      waitOut: this.outages.waitOut,
    };
  }

  /** Returns those that are nacked instead. */
  async setAside(refused: Failures, { name, path, log }: Context): Promise<Failures> {
    const isNacked = (message: Message, error: Error): boolean =>
      error instanceof Rejection
        ? this.stores.allowsNack(message, path) || (!this.stores.of(path) && Boolean(message.flag?.fault.isOutage))
        : this.isAnswered(message, path);
    const nacked = new Map([...refused].filter(([message, error]) => isNacked(message, error)));
    const letters = [...refused]
      .filter(([message]) => !nacked.has(message))
      .map(([message, error]): DeadLetter => ({
        batch: [message],
        reason: error.message,
        stage: 'output',
        component: name,
      }));
    const isStored = letters.length > 0 && (await this.stores.setAside(letters, path));
    for (const [messages, reason] of byReason(refused))
      log.limited.error(`Refused ${messages}${isStored ? ', now among the dead letters' : ''}: ${reason}`);
    return isStored ? nacked : refused;
  }

  /** Whether its failure goes to someone who is waiting for an answer. Behind a buffer, nobody is. */
  private isAnswered(message: Message, path: string): boolean {
    return !this.isBuffered && message.identity.origin.requester !== undefined && this.stores.allowsNack(message, path);
  }
}
