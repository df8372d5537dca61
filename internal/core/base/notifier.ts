/** Lets any number of tasks wait for "something changed". Costs nothing while none waits. */
export class Notifier {
  private changed: PromiseWithResolvers<void> | undefined;

  /** Resolves at the next `notify`. */
  next(): Promise<void> {
    return (this.changed ??= Promise.withResolvers()).promise;
  }

  notify(): void {
    this.changed?.resolve();
    this.changed = undefined;
  }

  async until(condition: () => boolean): Promise<void> {
    while (!condition()) await this.next();
  }
}
