/** What only one component of a config may use, such as a file or a stored position. */
import { ExpectedError } from '../../core/base/errors.ts';
import { bufferCommand } from '../../core/base/wording.ts';
import type { SourcePositions } from '../../core/component/context.ts';
import { FORMER_SOURCE } from '../../core/component/transaction.ts';
import type { Value, ValueObject } from '../../core/message/value.ts';
import type { Owner } from '../health/board.ts';
import type { Stores } from './stores.ts';

export class Claims {
  private readonly owners = new Map<string, Owner>();

  claim(what: string, claimant: Owner, advice: string = ''): void {
    const owner = this.owners.get(what) ?? claimant;
    if (owner !== claimant) throw new ExpectedError(`${what} is also used by ${owner.label || owner.path}${advice}`);
    this.owners.set(what, claimant);
  }

  positions(source: string, claimant: Owner, stores: Stores): SourcePositions {
    this.claim(positionsOf(source), claimant, '; give each input a label of its own');
    return {
      source,
      resetCommand: (key) => bufferCommand('positions reset', stores.main!.path, source, key),
      load: async () => (await stores.main?.positions(source)) ?? new Map(),
      former: async (family) => {
        const store = stores.main!;
        const isOrphan = (name: string): boolean =>
          claimant.label === '' && name.startsWith(family) && !this.owners.has(positionsOf(name));
        const former = new Map<string, Map<string, Value>>();
        for (const name of (await store.sources()).filter(isOrphan)) former.set(name, await store.positions(name));
        const reset = (await store.positions(FORMER_SOURCE)).get(source) as ValueObject | undefined;
        return reset ? former.set(source, new Map(Object.entries(reset))) : former;
      },
      put: (key, value) => ({ source, key, value }),
      remove: (key) => ({ source, key, value: undefined }),
    };
  }
}

function positionsOf(source: string): string {
  return `the stored position "${source}"`;
}
