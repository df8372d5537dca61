import { KIB } from '../../core/base/units.ts';

const SMALLEST_BYTES = 32 * KIB;
/** Long enough that the round trip between two writes costs little, and short enough to repeat. */
const AIM_MS = 6_000;
/** A link may let a first burst through at once, so one quick write proves little. */
const MOST_GROWTH = 8;

/** How many bytes may be on their way to a destination: as many as it takes in a few seconds. */
export class WriteSize {
  private bytes = SMALLEST_BYTES;
  private inFlight = 0;
  private delivered = 0;
  /** What even a small write takes. Smaller writes would not make a slow server any quicker. */
  private latencyMs = Infinity;

  get room(): number {
    return this.bytes - this.inFlight;
  }

  /** Call the result when the write has ended. */
  begin(bytes: number): (wasDelivered: boolean) => void {
    const [began, before] = [performance.now(), this.delivered];
    this.inFlight += bytes;
    return (wasDelivered) => {
      this.inFlight -= bytes;
      if (!wasDelivered) return;
      this.delivered += bytes;
      // Writes that run side by side share the link, so all that ended meanwhile count.
      this.adapt(this.delivered - before, performance.now() - began);
    };
  }

  /** A link that keeps breaking may still carry small writes. */
  reset(): void {
    this.bytes = SMALLEST_BYTES;
  }

  private adapt(bytes: number, ms: number): void {
    this.latencyMs = bytes <= SMALLEST_BYTES ? ms : Math.min(this.latencyMs, ms);
    const growth = (AIM_MS + this.latencyMs) / ms;
    const fitting = bytes * Math.min(growth, MOST_GROWTH);
    this.bytes = Math.max(fitting, growth < 1 ? SMALLEST_BYTES : this.bytes);
  }
}
