import { asError } from '../../core/base/errors.ts';
import type { Reread } from '../../core/component/context.ts';
import { failAll, type Emit } from '../../core/component/transaction.ts';
import type { Entrances } from './entrances.ts';

/** The components of one config that can parse their bad records again, and the inputs that their rows then leave by. */
export class Rereaders {
  private readonly byName = new Map<string, { readonly path: string; readonly reread: Reread }>();
  private readonly entranceAt = new Map<string, string>();

  constructor(private readonly entrances: Entrances) {}

  add(name: string, path: string, reread: Reread): void {
    this.byName.set(name, { path, reread });
  }

  addInput(path: string, entrance: string): void {
    this.entranceAt.set(path, entrance);
  }

  /** Takes the text of a record that failed for `reason`. Undefined if the component called `name` parses none. */
  find(name: string, reason: string): Emit | undefined {
    const found = this.byName.get(name);
    if (found === undefined) return undefined;
    // A scanner stands inside its input.
    const inputs = [...this.entranceAt.keys()].filter((path) => `${found.path}.`.startsWith(`${path}.`));
    const entrance = this.entranceAt.get(inputs.sort().at(-1)!)!;
    return async ({ batches, progress, ack }) => {
      try {
        const rows = await found.reread(batches[0]![0]!, reason);
        if (rows.length === 0) return ack();
        const emit = await this.entrances.find(entrance);
        if (emit === undefined) throw new Error(`the input ${name} has ended`);
        await emit({ batches: rows.map((row) => [row]), progress, ack });
      } catch (error) {
        ack(failAll(batches, asError(error)));
      }
    };
  }
}
