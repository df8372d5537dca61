import { expect, test } from 'vitest';
import { Tuner } from '../../../internal/engine/threads/tuner.ts';

/** A machine on which `pageMs` says how long a page takes with so many helping threads. */
function machine(most: number) {
  const tuner = new Tuner(most);
  let now = 0;
  /** Returns how long each number of threads was running. */
  return (seconds: number, pageMs: (threads: number) => number, busyShare = 0.8) => {
    const running = Array.from({ length: most + 1 }, () => 0);
    for (const end = now + seconds * 1000; now < end;) {
      tuner.page(1000, now);
      const ms = pageMs(tuner.inUse);
      tuner.worked(ms * busyShare);
      running[tuner.wanted]! += ms / 1000;
      now += ms;
    }
    return running;
  };
}

const onCores = (cores: number) => (threads: number) => 8 / Math.min(threads + 1, cores);

test('a short job, or one that leaves the main thread idle, starts no thread', () => {
  expect(machine(1)(4.9, onCores(2))[1]).toBe(0);
  expect(machine(1)(600, onCores(2), 0.2)[1]).toBe(0);
});

test.each([
  { cores: 1, most: 7, best: 0 },
  { cores: 2, most: 1, best: 1 },
  { cores: 3, most: 7, best: 2 },
  { cores: 8, most: 7, best: 7 },
])('with $cores real cores and leave for $most threads, it settles on $best', ({ cores, most, best }) => {
  expect(machine(most)(600, onCores(cores))[best]).toBeGreaterThan(550);
});

test('threads that slow the pipeline down are seldom tried', () => {
  expect(machine(3)(3600, (threads) => 4 + threads)[0]).toBeGreaterThan(3500);
});

test('threads end when the load has passed, and come back with it', () => {
  const run = machine(3);
  expect(run(60, onCores(4))[3]).toBeGreaterThan(39);
  run(300, () => 20, 0.05);
  expect(run(60, () => 20, 0.05)[0]).toBeCloseTo(60, 0);
  expect(run(60, onCores(4))[3]).toBeGreaterThan(39);
});
