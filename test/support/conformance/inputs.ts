/** The trials that every input goes through: a nack, a lost connection, back-pressure, and shutdown with messages in flight. */
import { describe, expect, test } from 'vitest';
import { numbered } from '../messages.ts';
import { startReady } from '../running.ts';
import { eventually, workspace } from '../tiffin.ts';
import { startGate } from './gate.ts';
import { beginShutdown, expectPushBack, HEAVY, heavyPayloads } from './load.ts';

export interface InputTraits {
  /** What was not delivered comes again after a restart. */
  readonly resumes?: boolean;
  readonly hasConnection?: boolean;
  /** It reads what is there when it starts, and ends. */
  readonly finite?: boolean;
  /** It keeps a state file, so a rejected message becomes a dead letter and there is no nack. */
  readonly hasStore?: boolean;
}

export interface InputRig {
  /** Its messages must be the payloads that were supplied. A finite input's is read after `supply`. */
  readonly input: object;
  /** More of the config. */
  readonly config?: object;
  supply(payloads: string[], tiffin?: Awaited<ReturnType<typeof startReady>>): unknown;
  /** Breaks the connection. */
  cut?(): void;
  /** From now on, what a consumer abandons comes again soon. Until then no lease lapses, however busy the machine. */
  shortenLeases?(): unknown;
}

type Space = ReturnType<typeof workspace>;

const sorted = (ids: Iterable<string>) => [...ids].sort();

export function inputTrials(
  name: string,
  traits: InputTraits,
  makeRig: (space: Space) => InputRig | Promise<InputRig>,
) {
  async function prepare(route = (output: object) => output) {
    const space = workspace();
    const [rig, gate] = [await makeRig(space), await startGate()];
    const start = () => startReady({ input: rig.input, output: route(gate.output), ...rig.config }, space);
    return {
      rig,
      gate,
      start,
      /** Starts the program with the gate shut, and returns once a message waits there. */
      startHolding: async (payloads: string[]) => {
        gate.hold();
        if (traits.finite) await rig.supply(payloads);
        const tiffin = await start();
        const supplied = traits.finite ? undefined : rig.supply(payloads, tiffin);
        await eventually(() => expect(gate.held(), tiffin.log()).toBeGreaterThan(0));
        return { ...tiffin, supplied };
      },
      deliveredOnce: (ids: string[]) => eventually(() => expect(sorted(gate.delivered)).toEqual(sorted(ids))),
      deliveredAtAll: (ids: string[]) => eventually(() => expect(gate.delivered).toEqual(expect.arrayContaining(ids))),
    };
  }

  describe(`the input ${name}`, () => {
    test(`${traits.hasStore ? 'sets aside' : 'offers again'} a message that failed, and no other`, async () => {
      const { gate, startHolding, deliveredOnce } = await prepare((output) => ({
        fallback: [output, { reject: 'no' }],
      }));
      const [ids, refused] = [numbered(20), ['m0', 'm7']];
      gate.refuseOnce(refused);
      const tiffin = await startHolding(ids);
      gate.open();
      const expected = traits.hasStore ? ids.filter((id) => !refused.includes(id)) : ids;
      await deliveredOnce(expected);
      const { code, log } = await (traits.finite ? tiffin.exited : tiffin.stop());
      expect(code, log).toBe(traits.finite && traits.hasStore ? 1 : 0);
      expect(gate.delivered).toHaveLength(expected.length);
      if (traits.hasStore) expect(log).toMatch(/dead letter/);
    });

    test('stops reading under back-pressure, stays connected, and loses nothing', async () => {
      const { gate, startHolding, deliveredOnce } = await prepare();
      const tiffin = await startHolding(heavyPayloads());
      await expectPushBack(tiffin);
      expect(await tiffin.metric('input_connection_lost')).toBe(0);
      gate.open();
      await deliveredOnce(HEAVY.ids);
      await tiffin.supplied;
    });

    if (traits.hasConnection) {
      test('carries on after a lost connection', async () => {
        const { rig, gate, startHolding, deliveredAtAll } = await prepare();
        const [early, late] = [numbered(30, 'early'), numbered(30, 'late')];
        await rig.shortenLeases?.();
        const tiffin = await startHolding(early);
        // Without redelivery, only what has arrived is owed.
        if (!traits.resumes)
          await eventually(async () => expect(await tiffin.metric('input_received')).toBe(early.length));
        rig.cut!();
        gate.open();
        if (!traits.resumes) {
          await eventually(
            async () => (await rig.supply(['probe'], tiffin), expect(gate.delivered).toContain('probe')),
          );
        }
        await rig.supply(late, tiffin);
        await deliveredAtAll([...early, ...late]);
      });
    }

    test(`finishes what is in flight when stopped${traits.resumes ? ', and loses nothing when killed' : ''}`, async () => {
      const { rig, gate, start, startHolding, deliveredOnce, deliveredAtAll } = await prepare();
      const ids = numbered(30);
      const stopped = await startHolding(ids);
      const received = await stopped.metric('input_received');
      await beginShutdown(stopped);
      gate.open();
      expect(await stopped.exited).toMatchObject({ code: 0 });
      expect(new Set(gate.delivered).size).toBeGreaterThanOrEqual(received);
      if (!traits.resumes) return;

      // Nothing that was delivered comes again, and so the acks got through before the connection closed.
      const killed = await start();
      await deliveredOnce(ids);
      await stopped.supplied;
      const more = numbered(30, 'more');
      gate.hold();
      const supplied = rig.supply(more, killed);
      await eventually(() => expect(gate.held()).toBeGreaterThan(0));
      await killed.stop('SIGKILL');
      expect(sorted(gate.delivered)).toEqual(sorted(ids));
      gate.forget();
      await rig.shortenLeases?.();
      await start();
      await deliveredAtAll(more);
      await supplied;
    });
  });
}
