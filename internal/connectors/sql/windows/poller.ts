import { Backoff } from '../../../core/base/backoff.ts';
import { sleep } from '../../../core/base/clock.ts';
import { describeError, ExpectedError } from '../../../core/base/errors.ts';
import type { SourcePositions } from '../../../core/component/context.ts';
import type { Input } from '../../../core/component/contracts.ts';
import type { Health } from '../../../core/component/health.ts';
import type { Schedule } from '../../../core/time/schedule.ts';
import { firstTurn, nextTurn } from '../../../core/time/turns.ts';
import { kindOf } from '../../../runtime/health/error-kinds.ts';
import type { Database } from '../database.ts';
import type { PositionWriter } from '../polling/positions.ts';
import type { Item } from './item.ts';

export interface ScheduledItem {
  readonly item: Item;
  /** Without one, the item catches up once. */
  readonly schedule: Schedule | undefined;
}

/** Runs items one after another, each when it is due. One that fails is tried again, and holds up no other. */
export function poller(
  items: readonly ScheduledItem[],
  database: Database,
  positions: SourcePositions,
  writer: PositionWriter,
  health: Health,
): Input {
  const turns = items.map((scheduled) => ({
    ...scheduled,
    dueAt: 0,
    isFailing: false,
    backoff: new Backoff(250, 30_000),
  }));
  const allFail = (): boolean => turns.every(({ isFailing, dueAt }) => isFailing || dueAt === Infinity);
  let isLoaded = false;
  health.feeds(() => items.map(({ item }) => item.feed));

  return {
    confirmsReads: true,

    /** Once every item has failed, the input counts as connected only when one of their queries runs again. */
    async connect(signal) {
      if (!isLoaded) {
        const stored = await positions.load();
        for (const turn of turns) {
          turn.item.load(stored);
          turn.dueAt = firstTurn(turn.schedule);
        }
        isLoaded = true;
      }
      await database.ping(signal);
      if (!allFail()) return;
      const probes = turns.filter(({ isFailing }) => isFailing).map(({ item }) => item.probe(signal));
      const results = await Promise.allSettled(probes);
      if (results.every((result) => result.status === 'rejected')) throw results[0]!.reason;
    },

    async run(emit, signal, confirm) {
      if (writer.hasChanges) await emit(writer.transaction());
      for (;;) {
        const turn = turns.reduce((soonest, other) => (other.dueAt < soonest.dueAt ? other : soonest));
        if (turn.dueAt === Infinity) return turns.forEach((each) => (each.dueAt = 0));
        await sleep(turn.dueAt - performance.now(), signal);
        if (signal.aborted) return;
        const nextDueAt = nextTurn(turn.schedule);
        try {
          await turn.item.poll(emit, signal);
          confirm();
          health.clear(turn, `The item ${turn.item.name} is being read again`);
          turn.isFailing = false;
          turn.backoff.reset();
          turn.dueAt = nextDueAt;
        } catch (error) {
          if (signal.aborted) return;
          turn.isFailing = true;
          turn.dueAt = performance.now() + turn.backoff.nextDelay();
          const problem = `item ${turn.item.name}: ${describeError(error)}`;
          if (allFail()) throw new ExpectedError(problem);
          await database.ping(signal);
          health.raise(turn, {
            health: 'degraded',
            ...kindOf(error),
            subject: `item ${turn.item.name}`,
            detail: `Cannot read the ${problem}`,
          });
        }
      }
    },

    close: () => database.close(),
  };
}
