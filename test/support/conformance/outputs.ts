/** The trials that every output goes through: a nack, a lost connection, back-pressure, and shutdown with messages in flight. */
import { describe, expect, test } from 'vitest';
import { generating, notingRefusals, numbered, refusals } from '../messages.ts';
import type { Relay } from '../relay.ts';
import { startReady } from '../running.ts';
import { eventually, workspace } from '../tiffin.ts';
import { beginShutdown, expectPushBack, HEAVY, heavyPayloads, idOf } from './load.ts';

export interface OutputTraits {
  /** Its rig has a `relay`. */
  readonly hasConnection?: boolean;
  /** Its protocol confirms nothing, so what is on the way when a connection breaks is lost. */
  readonly unconfirmed?: boolean;
  /** No message can be at fault, so it never nacks. */
  readonly takesAnything?: boolean;
  /** By default it writes several messages at once. */
  readonly unordered?: boolean;
}

export interface OutputRig {
  readonly output: object;
  /** More of the config. */
  readonly config?: object;
  readonly relay?: Relay;
  /** The payloads that the destination has, in the order that they came. */
  arrived(tiffin: { lines(): string[] }): string[] | Promise<string[]>;
}

type Space = ReturnType<typeof workspace>;

/** Gives the text of an interpolated field. In the trial of a nack, it fails for one message. */
type Field = (text: string) => string;

type MakeRig = (field: Field, space: Space) => OutputRig | Promise<OutputRig>;

const failingField: Field = (text) =>
  `${text}\${! if content().string().contains("bad") { throw("a bad message") } else { "" } }`;

export function outputTrials(name: string, traits: OutputTraits, makeRig: MakeRig) {
  const inOrder = (ids: string[]) => (traits.unordered ? ids.toSorted() : ids);

  async function prepare(field: Field = (text) => text) {
    const space = workspace();
    const rig = await makeRig(field, space);
    const arrived = async (tiffin: { lines(): string[] }) => inOrder((await rig.arrived(tiffin)).map(idOf));
    const expectArrived = (tiffin: { lines(): string[] }, ids: string[]) =>
      eventually(async () => expect(await arrived(tiffin)).toEqual(inOrder(ids)));

    /** Starts the program on standard input, and returns once a first message has gone all the way. */
    async function startSending(processors: object[] = []) {
      const tiffin = await startReady(
        { input: { stdin: {} }, pipeline: { processors }, output: rig.output, ...rig.config },
        space,
      );
      const send = (payloads: string[]) => tiffin.child.stdin.write(`${payloads.join('\n')}\n`);
      send(['first']);
      await expectArrived(tiffin, ['first']);
      await eventually(async () => expect(await tiffin.metric('output_sent')).toBe(1));
      return { ...tiffin, send };
    }
    return { space, rig, relay: rig.relay, arrived, expectArrived, startSending };
  }

  describe(`the output ${name}`, () => {
    if (!traits.takesAnything) {
      test('fails a message that it cannot write, and no other', async () => {
        const { space, rig, expectArrived } = await prepare(failingField);
        const tiffin = space.start({
          input: generating(['m0', 'm1', 'bad', 'm2']),
          output: notingRefusals(rig.output),
          ...rig.config,
        });
        expect(await tiffin.exited).toMatchObject({ code: 0 });
        await expectArrived(tiffin, numbered(3));
        expect(refusals(space)).toEqual([expect.stringContaining('a bad message')]);
      });
    }

    test(
      traits.hasConnection ? 'pushes back while its destination is stalled, and keeps order' : 'keeps order under load',
      async () => {
        const { relay, startSending, expectArrived } = await prepare();
        const tiffin = await startSending();
        relay?.stall();
        tiffin.send(heavyPayloads());
        if (relay) await expectPushBack(tiffin);
        relay?.open();
        tiffin.child.stdin.end();
        expect((await tiffin.exited).code).toBe(0);
        await expectArrived(tiffin, ['first', ...HEAVY.ids]);
      },
    );

    if (traits.hasConnection) {
      test(
        traits.unconfirmed ? 'carries on after a lost connection' : 'sends again what a lost connection swallowed',
        async () => {
          const { relay, startSending, arrived, expectArrived } = await prepare();
          const tiffin = await startSending();
          if (traits.unconfirmed) {
            relay!.cut();
            return eventually(async () => (tiffin.send(['probe']), expect(await arrived(tiffin)).toContain('probe')));
          }
          relay!.lose();
          tiffin.send(numbered(30));
          await eventually(() => expect(relay!.bytesLost()).toBeGreaterThan(0));
          expect(await tiffin.metric('output_sent')).toBe(1);
          relay!.cut();
          await expectArrived(tiffin, ['first', ...numbered(30)]);
        },
      );
    }

    test('finishes what is in flight when stopped', async () => {
      const { relay, startSending, expectArrived } = await prepare();
      const tiffin = await startSending(relay ? [] : [{ sleep: { duration: '10ms' } }]);
      relay?.stall();
      tiffin.send(numbered(30));
      await eventually(async () => expect(await tiffin.metric('input_received')).toBe(31));
      await beginShutdown(tiffin);
      relay?.open();
      expect(await tiffin.exited).toMatchObject({ code: 0 });
      await expectArrived(tiffin, ['first', ...numbered(30)]);
    });
  });
}
