/**
 * The faults that every input must come through, in front of the SQLite buffer and on default settings. Each case ends
 * with the account: every row has arrived whole or is a dead letter, in order, with few repeats, and the source has been
 * told so.
 */
import { expect, test } from 'vitest';
import { bufferSpace } from '../buffer.ts';
import { concurrentTest } from '../cleanup.ts';
import { numbered } from '../messages.ts';
import type { Relay } from '../relay.ts';
import { startReady, type Running } from '../running.ts';
import type { Server } from '../servers/process.ts';
import { expectArrivals, expectFailing, expectHealthy, padded } from './account.ts';
import { alone, type Space } from './outputs.ts';
import {
  clocks,
  IS_REAL_TIME,
  LARGE_BYTES,
  LINK_BYTES_PER_SECOND,
  pass,
  ROUND_TRIP_SECONDS,
  slowLink,
  SPEED,
  TWO_HOURS_MS,
  within,
} from './time.ts';

export interface InputTraits {
  /** Its rig has no `relay` and no `server`. */
  readonly isLocal?: boolean;
  /** Tiffin is the server, so the relay leads to it, and its rig has no `server`. */
  readonly listens?: boolean;
  /** It reads what is there when it starts, and ends. */
  readonly finite?: boolean;
  /** It has no place to go on from, so a link that fails partway ends it with an error. */
  readonly cannotResume?: boolean;
  /** Its protocol acknowledges nothing, so what is on the way when a link fails is lost. */
  readonly unconfirmed?: boolean;
  /** Only TCP can check its link, and a relay answers TCP even when it is silent. */
  readonly cannotPing?: boolean;
  /** A failed link repeats nothing, since the input keeps its own place or sends its acknowledgements again. */
  readonly remembers?: boolean;
  /** What was on the way when a link failed comes after later rows. */
  readonly redeliversLate?: boolean;
  /** The most messages that a round trip carries, if the link's rate is not the limit. */
  readonly window?: number;
  /** Its rig has `supplyUnreadable`. */
  readonly hasUnreadable?: boolean;
  /** The most bytes a second that it may use while idle, if it has to poll. */
  readonly idleBytesPerSecond?: number;
}

export interface InputRig {
  /** Its messages must be the payloads that were supplied. A finite input's is read after `supply`. */
  readonly input: object;
  /** More of the config. */
  readonly config?: object;
  readonly relay?: Relay;
  readonly server?: Pick<Server, 'stop' | 'start'>;
  /** Resolves once what supplies the source is back, after a restart. */
  rejoin?(): Promise<unknown>;
  /** Gives the source these, in order and past the relay. It does not wait for Tiffin to read them. */
  supply(payloads: string[], tiffin: Running): unknown;
  /** Gives it one record that must become a dead letter. */
  supplyUnreadable?(tiffin: Running): unknown;
  /** How many the source has not seen acknowledged, where it can tell. */
  unacknowledged?(): number | Promise<number>;
}

export type MakeInputRig = (options: { space: Space }) => InputRig | Promise<InputRig>;

const SLOW_SECONDS = IS_REAL_TIME ? 120 : 20;

/** Notes each message's id and size. */
export const NOTING_OUTPUT = {
  file: { path: 'arrived.txt' },
  processors: [{ mapping: 'root = "%s of %d".format(content().string().trim("."), content().length())' }],
};

/** A duration that a server counts, whose clock is not fast. */
export const serverTime = (seconds: number) => `${(1000 * seconds) / SPEED}ms`;

/** `names` are the components that the rig is made of, with commas between, and then any remark in brackets. */
export function inputFaults(names: string, traits: InputTraits, makeRig: MakeInputRig) {
  const faultCase = (what: string, body: () => Promise<void>) => concurrentTest(`${names}: ${what}`, body);
  const isClient = !traits.isLocal && !traits.listens;
  const mostRepeats = (unacknowledged: number) => (traits.remembers ? 0 : unacknowledged);

  async function begin() {
    const space = bufferSpace();
    const rig = await makeRig({ space });
    const config = () => ({
      input: rig.input,
      buffer: { sqlite: { path: 'buffer.db' } },
      output: NOTING_OUTPUT,
      ...rig.config,
    });
    const env = clocks(space.path('clock'));
    const tiffin = (traits.finite ? undefined : await startReady(config(), space, env))!;
    let job: ReturnType<Space['start']> | undefined;
    /** A finite input starts when the case first looks at it. */
    const running = () => tiffin ?? (job ??= space.start(config(), { env }));
    // On a busy machine, starting can outlast a timeout of the fast clock.
    const startUp = tiffin?.log().length ?? 0;
    const log = () => running().log().slice(startUp);
    const arrived = () => (running(), space.lines('arrived.txt'));
    const sent: string[] = [];

    async function send(ids: string[], bytes = 200) {
      sent.push(...ids.map((id) => `${id} of ${bytes}`));
      await rig.supply(
        ids.map((id) => padded(id, bytes)),
        tiffin,
      );
    }

    const drained = (seconds = 60) => within(seconds, () => expect(new Set(arrived()).size, log()).toBe(sent.length));
    const failing = () => expectFailing(tiffin);
    const healthy = (deadLetters = 0) => expectHealthy(tiffin, deadLetters);

    /** Resolves once another row has arrived. */
    function moving() {
      const before = arrived().length;
      return within(60, () => expect(arrived().length, log()).toBeGreaterThan(before));
    }

    async function expectAccount({ repeats = 0, seconds = 60, deadLetters = 0, afterLoss = false } = {}) {
      await drained(seconds);
      if (traits.finite) expect((await running().exited).code, log()).toBe(Math.sign(deadLetters));
      else {
        await within(60, async () => expect((await rig.unacknowledged?.()) ?? 0, 'unacknowledged').toBe(0));
        // Any repeat comes ahead of it.
        await send(['last']);
        await drained(seconds);
        await healthy(deadLetters);
      }
      expectArrivals(arrived(), sent, { mostRepeats: repeats, unordered: afterLoss && traits.redeliversLate });
      if (deadLetters > 0) expect(await space.json('dead', 'show', 'buffer.db')).toHaveLength(deadLetters);
    }

    /** Runs `fault`, and waits until the input has a new connection. */
    async function reconnectedAfter(fault: () => unknown) {
      const before = await tiffin.metric('input_connection_up');
      await fault();
      await within(60, async () => expect(await tiffin.metric('input_connection_up'), log()).toBeGreaterThan(before));
      await healthy();
    }

    if (!traits.finite) await send(['first']).then(() => drained());
    const steps = { send, drained, failing, healthy, moving, expectAccount, reconnectedAfter };
    return { space, rig, relay: rig.relay!, tiffin, log, ...steps };
  }

  function overSlowLink(what: string, bytes: number) {
    faultCase(`reads ${what} over a slow link`, async () => {
      const { relay, send, drained, expectAccount, log } = await begin();
      const byWindow = ((traits.window ?? Infinity) * SLOW_SECONDS) / ROUND_TRIP_SECONDS;
      const count = Math.ceil(Math.min((SLOW_SECONDS * LINK_BYTES_PER_SECOND) / bytes, byWindow));
      relay.slowDown(slowLink());
      const began = performance.now();
      await send(numbered(count), bytes);
      await drained(4 * SLOW_SECONDS + 120);
      const share = Math.round((100_000 * count * bytes) / (performance.now() - began) / LINK_BYTES_PER_SECOND);
      await expectAccount({ seconds: 4 * SLOW_SECONDS + 120 });
      expect(log()).not.toContain('Cannot');
      if (IS_REAL_TIME) console.log(`${names}, ${what}: payloads ${share}% of the link`);
    });
  }

  if (!traits.isLocal) {
    overSlowLink(`${LARGE_BYTES / 1e6} MB messages`, LARGE_BYTES);
    overSlowLink('200-byte messages', 200);
  }

  if (isClient && !traits.finite && !traits.cannotPing) {
    faultCase('says little while idle, and yet notices a silent link', async () => {
      const { relay, send, failing, expectAccount, reconnectedAfter, log } = await begin();
      await pass(2);
      relay.slowDown(slowLink());
      const began = performance.now();
      await pass(20);
      const bytes = relay.traffic('up').bytes + relay.traffic('down').bytes;
      const rate = (1000 * bytes) / (performance.now() - began) / SPEED;
      if (IS_REAL_TIME) console.log(`${names}, idle: ${rate.toFixed(1)} bytes a second`);
      expect(rate).toBeLessThan(traits.idleBytesPerSecond ?? 15);
      expect(log()).not.toContain('Cannot');
      await reconnectedAfter(async () => {
        relay.silence();
        await failing();
        relay.cut();
      });
      await send(numbered(10));
      await expectAccount();
    });
  }

  if (!traits.isLocal && !traits.unconfirmed && !traits.cannotResume) {
    faultCase('comes through a link that fails in the middle of reads', async () => {
      const { relay, send, moving, failing, expectAccount, log } = await begin();
      relay.slowDown(slowLink());
      await send(numbered(Math.min(60, 15 * (traits.window ?? Infinity))), 5000);
      await pass(3).then(relay.reset);
      if (isClient && !traits.finite) {
        await pass(1);
        await Promise.all([moving(), send(['between'])]);
        relay.silence();
        await within(30, () => expect(log()).toMatch(/no progress|not answer|timeout/));
        await failing();
        relay.cut();
      }
      await expectAccount({ repeats: mostRepeats(10), seconds: 120, afterLoss: true });
    });
  }

  if (!traits.isLocal && !traits.unconfirmed && !traits.finite) {
    faultCase('repeats no more than the rows whose acknowledgements were lost', async () => {
      const { relay, send, moving, expectAccount } = await begin();
      // They are still on their way when the rows have arrived.
      relay.slowDown({ ...slowLink(), roundTripMs: 5000 / SPEED });
      await Promise.all([moving(), send(numbered(10))]);
      relay.reset();
      relay.slowDown(slowLink());
      await expectAccount({ repeats: mostRepeats(Math.min(traits.window ?? Infinity, 10)), afterLoss: true });
    });
  }

  if (traits.unconfirmed) {
    faultCase('carries on after a reset', async () => {
      const { relay, send, expectAccount, reconnectedAfter } = await begin();
      await pass(1);
      await (traits.listens ? relay.reset() : reconnectedAfter(relay.reset));
      await pass(2);
      await send(numbered(10));
      await expectAccount();
    });
  }

  faultCase('takes no notice of a clock that steps', async () => {
    const { space, rig, send, moving, drained, expectAccount, log } = await begin();
    rig.relay?.slowDown(slowLink());
    if (traits.finite) await send(numbered(16), 5000).then(moving);
    for (const [name, offset] of [
      ['back', -TWO_HOURS_MS],
      ['ahead', TWO_HOURS_MS],
    ] as const) {
      space.write('clock', String(offset));
      await pass(1);
      if (!traits.finite) await send(numbered(8, name), 5000).then(() => drained());
    }
    await expectAccount();
    expect(log()).not.toContain('Cannot');
  });

  if (traits.hasUnreadable) {
    faultCase('sets aside a record that it cannot read, and reads on', async () => {
      const { rig, tiffin, send, expectAccount } = await begin();
      await send(numbered(5, 'early'));
      await rig.supplyUnreadable!(tiffin);
      await send(numbered(5, 'late'));
      await expectAccount({ deadLetters: 1 });
    });
  }

  if (isClient) {
    alone.push(() =>
      test(`${names}: waits for a server that restarts`, async () => {
        const { rig, relay, send, failing, healthy, expectAccount, log } = await begin();
        await pass(1);
        relay.cut();
        relay.refuse();
        if (!traits.unconfirmed) await send(numbered(20, 'kept'));
        await rig.server!.stop();
        await within(30, () => expect(log()).toContain('Cannot'));
        if (!traits.finite) await failing();
        await rig.server!.start();
        await rig.rejoin?.();
        relay.open();
        if (!traits.finite) await healthy().then(() => send(numbered(20)));
        await expectAccount({ repeats: mostRepeats(1), afterLoss: true });
      }),
    );
  }
}
