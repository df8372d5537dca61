/**
 * The faults that every output must come through, behind the SQLite buffer and on default settings. Each case ends with
 * the account: every row has arrived or is a dead letter, in order, with few repeats, the buffer is empty, and
 * health is as good as the dead letters allow.
 */
import { expect, test } from 'vitest';
import { bufferSpace } from '../buffer.ts';
import { concurrentTest } from '../cleanup.ts';
import { idOf } from '../conformance/load.ts';
import { numbered } from '../messages.ts';
import type { Relay } from '../relay.ts';
import { startReady, type Running } from '../running.ts';
import type { Server } from '../servers/process.ts';
import { expectArrivals, expectFailing, expectHealthy, padded } from './account.ts';
import {
  clocks,
  IS_REAL_TIME,
  LARGE_BYTES,
  LINK_BYTES_PER_SECOND,
  pass,
  ROUND_TRIP_SECONDS,
  slowLink,
  TWO_HOURS_MS,
  within,
} from './time.ts';

export interface OutputTraits {
  /** Its rig has no `relay` and no `server`. */
  readonly isLocal?: boolean;
  /** Its protocol confirms nothing, so what is on the way when a link fails is lost. */
  readonly unconfirmed?: boolean;
  readonly unordered?: boolean;
  readonly exactlyOnce?: boolean;
  /** The most messages that a round trip carries, if the link's rate is not the limit. */
  readonly window?: number;
  /** When the rig is made `picky`, its server refuses each message whose id starts with `bad`. */
  readonly canBePicky?: boolean;
  /** Fewer than usual, where each try of a bad row takes seconds. */
  readonly longRun?: number;
  /** Its rig has `refuseAll`. */
  readonly canRefuseAll?: boolean;
  /** It can try a row without storing it. */
  readonly rehearses?: boolean;
  /** It has a queue of its own in this file, where its backlog and its dead letters are. */
  readonly queue?: string;
}

export interface OutputRig {
  readonly output: object;
  /** More of the config. */
  readonly config?: object;
  /** The config of a second stream in the same process. */
  readonly nextStream?: object;
  readonly relay?: Relay;
  readonly server?: Pick<Server, 'stop' | 'start'>;
  /** Resolves once what watches the destination is back, after a restart. */
  rejoin?(): Promise<unknown>;
  /** The payloads that the destination has, or their starts, in the order that they came. */
  arrived(tiffin: Running): string[] | Promise<string[]>;
  /** Breaks the destination for every row, and gives the repair. */
  refuseAll?(): Promise<() => unknown> | (() => unknown);
}

export type Space = ReturnType<typeof bufferSpace>;
export type MakeOutputRig = (options: { space: Space; picky: boolean }) => OutputRig | Promise<OutputRig>;

const SLOW_SECONDS = IS_REAL_TIME ? 180 : 20;

/** `names` are the components that the rig is made of, with commas between, and then any remark in brackets. */
export function outputFaults(names: string, traits: OutputTraits, makeRig: MakeOutputRig) {
  const faultCase = (what: string, body: () => Promise<void>) => concurrentTest(`${names}: ${what}`, body);

  async function begin({ picky = false } = {}) {
    const space = bufferSpace();
    const rig = await makeRig({ space, picky });
    const config = { input: { stdin: { max_buffer: 2 * LARGE_BYTES } }, buffer: { sqlite: { path: 'buffer.db' } } };
    const tiffin = await startReady(
      { ...config, output: rig.output, ...rig.config },
      rig.nextStream ? asStreams(space, rig.nextStream) : space,
      clocks(space.path('clock')),
    );
    const sent: string[] = [];
    const isGood = (id: string) => !id.startsWith('bad');
    const arrived = async () => (await rig.arrived(tiffin)).map(idOf);
    const failing = () => expectFailing(tiffin);

    async function account() {
      const parts = await tiffin.parts();
      const waiting = parts.map(({ figures }) => figures.buffer_backlog_messages ?? 0);
      return {
        read: parts[0]!.figures.input_received,
        // Until it has left the buffer once, a row may not be in the backlog yet.
        hasLeft: parts[1]!.figures.buffer_sent! >= sent.length,
        backlog: waiting.reduce((sum, rows) => sum + rows),
      };
    }

    function send(ids: string[], bytes = 200) {
      sent.push(...ids);
      tiffin.child.stdin.write(ids.map((id) => `${padded(id, bytes)}\n`).join(''));
    }

    async function drained(seconds = 60) {
      const done = { read: sent.length, hasLeft: true, backlog: 0 };
      await within(seconds, async () => expect(await account(), tiffin.log()).toEqual(done));
    }

    async function expectAccount(repeats: number, seconds?: number, byLast = false) {
      const mostRepeats = traits.exactlyOnce ? 0 : repeats;
      await drained(seconds);
      await within(10, async () =>
        expectArrivals(await arrived(), sent.filter(isGood), { ...traits, mostRepeats, byLast }),
      );
      const bad = sent.filter((id) => !isGood(id));
      const setAside = () => tiffin.metric('buffer_messages_set_aside', traits.queue ? 'root.output' : '');
      await within(10, async () => expect(await setAside(), tiffin.log()).toBe(bad.length));
      await expectHealthy(tiffin, bad.length);
      if (bad.length === 0) return;
      const letters = await space.json('dead', 'show', traits.queue ?? 'buffer.db');
      expect(letters.map((letter) => /bad[\w-]*/.exec(letter.batch[0].payload)![0]).sort()).toEqual(bad.sort());
    }

    send(['first']);
    await drained();
    return { space, rig, relay: rig.relay!, tiffin, send, arrived, account, failing, drained, expectAccount };
  }

  function overSlowLink(what: string, bytes: number, bufferBytes?: number) {
    faultCase(`drains ${what} over a slow link`, async () => {
      const { relay, send, expectAccount, tiffin } = await begin();
      const byWindow = ((traits.window ?? Infinity) * SLOW_SECONDS) / ROUND_TRIP_SECONDS;
      const count = Math.ceil(Math.min((SLOW_SECONDS * LINK_BYTES_PER_SECOND) / bytes, byWindow));
      relay.slowDown(slowLink(bufferBytes));
      send(numbered(count), bytes);
      if (traits.unconfirmed)
        await within(4 * SLOW_SECONDS + 120, () => expect(relay.traffic('up').bytes).toBeGreaterThan(count * bytes));
      await expectAccount(Math.floor(count / 20), 4 * SLOW_SECONDS + 120);
      expect(tiffin.log()).not.toContain('health=');
      const { bytes: carried, ms } = relay.traffic('up');
      const share = (sent: number) => `${Math.round((100_000 * sent) / ms / LINK_BYTES_PER_SECOND)}%`;
      if (IS_REAL_TIME) console.log(`${names}, ${what}: link ${share(carried)}, payloads ${share(count * bytes)}`);
    });
  }

  if (!traits.isLocal) {
    overSlowLink(`${LARGE_BYTES / 1e6} MB messages`, LARGE_BYTES);
    if (IS_REAL_TIME) overSlowLink('5 kB messages', 5000, 64_000);
    overSlowLink('200-byte messages', 200);
  }

  if (!traits.isLocal && !traits.unconfirmed) {
    faultCase('notices a silent link, and leaves it for a new one', async () => {
      const { relay, send, failing, expectAccount } = await begin();
      relay.silence();
      send(numbered(50));
      await failing();
      relay.open();
      await expectAccount(0);
    });

    faultCase('comes through resets in the middle of writes', async () => {
      const { relay, send, expectAccount } = await begin();
      const count = Math.min(120, 30 * (traits.window ?? Infinity));
      relay.slowDown(slowLink());
      send(numbered(count), 5000);
      for (let resets = 0; resets < 2; resets++) await pass(8).then(relay.reset);
      // A write is what the link carries in about seven seconds.
      await expectAccount(2 * Math.min(traits.window ?? Infinity, 35), 120);
    });

    faultCase('repeats only the write whose answer was lost', async () => {
      const { relay, send, expectAccount } = await begin();
      relay.loseAnswers();
      send(numbered(10));
      await within(10, () => expect(relay.bytesLost()).toBeGreaterThan(0));
      relay.reset();
      await expectAccount(Math.min(traits.window ?? Infinity, 10));
    });
  }

  if (traits.unconfirmed) {
    faultCase('carries on after a reset', async () => {
      const { relay, send, expectAccount } = await begin();
      relay.reset();
      await pass(2);
      send(numbered(50));
      await expectAccount(0);
    });
  }

  faultCase('takes no notice of a clock that steps', async () => {
    const { space, rig, send, expectAccount, drained, tiffin } = await begin();
    rig.relay?.slowDown(slowLink());
    for (const [name, offset] of [
      ['back', -TWO_HOURS_MS],
      ['ahead', TWO_HOURS_MS],
    ] as const) {
      send(numbered(8, name), 5000);
      await pass(1);
      space.write('clock', String(offset));
      await pass(1);
      await drained();
    }
    await expectAccount(0);
    expect(tiffin.log()).not.toContain('health=');
  });

  if (traits.canBePicky) {
    faultCase('sets aside the rows that the server refuses, alone or in a long run, and no other', async () => {
      const { send, expectAccount } = await begin({ picky: true });
      send([
        ...numbered(5, 'early'),
        'bad',
        ...numbered(5, 'middle'),
        ...numbered(traits.longRun ?? 300, 'bad'),
        ...numbered(5, 'late'),
      ]);
      await expectAccount(0, 120);
    });
  }

  if (traits.canRefuseAll) {
    faultCase('waits while the destination refuses every row, and needs no help after the repair', async () => {
      const { rig, send, failing, account, tiffin, expectAccount } = await begin();
      const repair = await rig.refuseAll!();
      send(numbered(200));
      await failing();
      const logged = tiffin.log().length;
      await pass(20);
      expect([(await account()).backlog, (await tiffin.health())[0]]).toEqual([200, 'failing']);
      expect(tiffin.log().slice(logged)).not.toContain('Working again');
      await repair();
      // Where a later row can only be tried for real, it may be the first to find the repair, and so come twice.
      await expectAccount(traits.rehearses ? 0 : 1, 60, !traits.rehearses);
    });
  }

  if (!traits.isLocal) {
    alone.push(() =>
      test(`${names}: waits for a server that restarts`, async () => {
        const { rig, relay, send, failing, expectAccount } = await begin();
        relay.refuse();
        await rig.server!.stop();
        // With nothing to write, too.
        await failing();
        send(numbered(50));
        await failing();
        await rig.server!.start();
        await rig.rejoin?.();
        relay.open();
        await expectAccount(0);
      }),
    );
  }
}

function asStreams(space: Space, next: object): Space {
  const start: Space['start'] = (config, options) => {
    const { http, ...first } = config as { http: object };
    for (const [name, stream] of Object.entries({ main: { http }, first, next }))
      space.write(`${name}.yaml`, JSON.stringify(stream));
    return space.command(['streams', '-c', 'main.yaml', 'first.yaml', 'next.yaml'], options);
  };
  return { ...space, start };
}

/** The cases that need their server to themselves. */
export const alone: (() => void)[] = [];

/** Ends each file of the suite. */
export const runThoseAlone = () => alone.splice(0).forEach((define) => define());
