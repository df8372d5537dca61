/** The time at which a poll's last window ends. */
export class PollClock {
  private origin = -Infinity;

  /**
   * A wall clock that is set back behind a row that was read would hide all new rows. Time then runs on from where it was.
   * A row that is dated later than that proves nothing.
   */
  now(...rowTimes: number[]): number {
    const [wall, runningOn] = [Date.now(), Math.ceil(this.origin + performance.now())];
    if (rowTimes.some((ms) => wall < ms && ms <= runningOn)) return runningOn;
    this.origin = wall - performance.now();
    return wall;
  }
}
