/** A machine that appends to a CSV file, for the tests of the example jobs. */
import { appendFileSync, readFileSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import type { workspace } from './tiffin.ts';

export const example = (name: string) =>
  readFileSync(new URL(`../../config-examples/${name}`, import.meta.url), 'utf8');

/** Keeps appending until `stop`. The values count up from 0, so a gap or a repeat shows. */
export function keepAppending(space: ReturnType<typeof workspace>, rowsAtATime: number) {
  let rows = 0;
  space.write('data/readings.csv', 'ts,machine,sensor,value\n');
  const timer = setInterval(() => {
    const lines = Array.from(
      { length: rowsAtATime },
      () => `2026-03-05 06:07:08,press-${rows % 3},temperature,${rows++}\n`,
    );
    appendFileSync(space.path('data/readings.csv'), lines.join(''));
  }, 20);
  /** Returns how many rows it wrote. */
  const stop = () => (clearInterval(timer), rows);
  onTestFinished(() => void stop());
  return { stop };
}
