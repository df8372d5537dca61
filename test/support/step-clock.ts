import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const PRELOAD = fileURLToPath(new URL('step-clock.cjs', import.meta.url));

export const TWO_HOURS = 2 * 3600_000;

/** A wall clock for Tiffin: start it with `env`. It follows `set` within 20 ms. */
export function steppingClock(space: { path(name: string): string }) {
  const file = space.path('clock-offset');
  return {
    env: { NODE_OPTIONS: `--require ${PRELOAD}`, CLOCK_OFFSET: file },
    /** Puts it this many milliseconds ahead of the real time. */
    set: (offset: number) => writeFileSync(file, String(offset)),
  };
}
