/** A clock for ages that outlast a run. It starts at the time of day, and then ignores any setting of that. */
export function steadyNow(): number {
  return performance.timeOrigin + performance.now();
}

/** What the wall clock, as it is set now, would have shown at that steady time. */
export function toWallTime(steadyTime: number): number {
  return Math.round(Date.now() - (steadyNow() - steadyTime));
}

/** For a time that was stored, and so is past even if the clock has since been set back. */
export function toSteadyTime(wallTime: number): number {
  return steadyNow() - Math.max(0, Date.now() - wallTime);
}
