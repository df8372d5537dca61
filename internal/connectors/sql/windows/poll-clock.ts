/** The time at which a poll's last window ends. */
export class PollClock {
  private origin = -Infinity;

  /** A wall clock that is set back behind the cursor would hide all new rows. Time then runs on from where it was. */
  now(cursorMs: number = -Infinity): number {
    const [wall, runningOn] = [Date.now(), Math.ceil(this.origin + performance.now())];
    if (wall < cursorMs && cursorMs <= runningOn) return runningOn;
    this.origin = wall - performance.now();
    return wall;
  }
}
