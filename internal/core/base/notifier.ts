/** Lets any number of tasks wait for "something changed". Costs nothing while none waits. */
export class Notifier {
  private changed: Promise<void> | undefined;
  private wake: (() => void) | undefined;

  /** Resolves at the next `notify`. */
  next(): Promise<void> {
    return (this.changed ??= new Promise((resolve) => (this.wake = resolve)));
  }

  notify(): void {
    this.wake?.();
    this.changed = this.wake = undefined;
  }

  async until(condition: () => boolean): Promise<void> {
    while (!condition()) await this.next();
  }
}
