/** The fault suite states times as a user would meet them. Unless TIFFIN_REAL_TIME is set, they pass five times as fast. */
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { vi } from 'vitest';
import type { Shape } from '../relay.ts';

export const IS_REAL_TIME = Boolean(process.env.TIFFIN_REAL_TIME);
export const SPEED = IS_REAL_TIME ? 1 : 5;

export const pass = (seconds: number) => sleep((1000 * seconds) / SPEED);

/** A busy machine is slower than a fast clock expects, so only at real time is this the limit itself. */
export const within = <T>(seconds: number, check: () => T | Promise<T>) =>
  vi.waitFor(check, {
    timeout: IS_REAL_TIME ? 1000 * seconds : (1000 * seconds) / SPEED + 15_000,
    // Dozens of cases look at once.
    interval: 1000 / SPEED,
  });

export const LINK_BYTES_PER_SECOND = 20_000;
/** Either takes longer on that link than a silence may last. */
export const LARGE_BYTES = IS_REAL_TIME ? 1_500_000 : 700_000;
export const ROUND_TRIP_SECONDS = Number(process.env.TIFFIN_ROUND_TRIP ?? 0.6);

/** By default it takes in all that it is sent, as a proxy may, so that the sender sees no progress. */
export const slowLink = (bufferBytes = Infinity): Shape => ({
  bytesPerSecond: LINK_BYTES_PER_SECOND * SPEED,
  roundTripMs: (1000 * ROUND_TRIP_SECONDS) / SPEED,
  bufferBytes,
});

const preload = (path: string) => `--require ${JSON.stringify(fileURLToPath(new URL(path, import.meta.url)))}`;

/** The environment of a Tiffin whose timers keep this time, and whose wall clock is ahead by the milliseconds in a file. */
export const clocks = (offsetFile: string) => ({
  NODE_OPTIONS: [preload('../step-clock.cjs'), ...(IS_REAL_TIME ? [] : [preload('fast-clock.cjs')])].join(' '),
  CLOCK_OFFSET: offsetFile,
  CLOCK_SPEED: String(SPEED),
});

export const TWO_HOURS_MS = 7_200_000;
