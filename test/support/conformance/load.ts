import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { numbered } from '../messages.ts';
import type { Running } from '../running.ts';
import { eventually } from '../tiffin.ts';

/** A payload is an id, perhaps followed by dots. */
export const idOf = (payload: string) => /^[^.]*/.exec(payload)![0];

/** 32 MiB, which is more than all of the queues between an input and an output hold. */
export const HEAVY = { ids: numbered(256), dots: 2 ** 17 };

export const heavyPayloads = () => HEAVY.ids.map((id) => id + '.'.repeat(HEAVY.dots));

/** Waits until the input has stopped taking messages, and checks that it left some and that the program still answers. */
export async function expectPushBack(tiffin: Running) {
  const received = await eventually(async () => {
    const before = await tiffin.metric('input_received');
    await sleep(200);
    expect(before).toBeGreaterThan(0);
    expect(await tiffin.metric('input_received')).toBe(before);
    return before;
  });
  expect(received).toBeLessThan(HEAVY.ids.length);
  expect(await tiffin.status('/ping')).toBe(200);
}

/** Sends SIGTERM, and waits until the program has begun to stop. */
export async function beginShutdown(tiffin: Running) {
  void tiffin.stop();
  await eventually(() => expect(tiffin.log()).toContain('SIGTERM'));
}
