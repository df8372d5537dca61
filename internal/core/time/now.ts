import { Timestamp } from './timestamp.ts';

/** Makes a clock that is finer than `Date`'s milliseconds, and still follows it when the machine's time is set. */
export function fineClock(): () => Timestamp {
  let origin = 0;
  let originElapsed = 0;
  return () => {
    const elapsed = performance.now();
    const coarse = Date.now();
    if (Math.abs(origin + (elapsed - originElapsed) - coarse) > 2) [origin, originElapsed] = [coarse, elapsed];
    const nanos = Math.floor(((origin % 1000) + (elapsed - originElapsed)) * 1e6);
    return new Timestamp(Math.floor(origin / 1000) + Math.floor(nanos / 1e9), nanos % 1e9);
  };
}
