import { asError } from '../../core/base/errors.ts';
import type { Mapping } from '../../core/component/expressions.ts';
import type { Batch } from '../../core/message/message.ts';

export interface Choice {
  /** The place of the check, or -1 if none passed. */
  readonly at: number;
  /** The first failure of a check on the way. It counted as false. */
  readonly error: Error | undefined;
}

/** The first of `checks`, from the place `from` on, that a message passes. Every message passes a missing one. */
export function firstPassing(checks: readonly (Mapping | undefined)[], batch: Batch, index: number, from = 0): Choice {
  let error: Error | undefined;
  for (let at = from; at < checks.length; at++) {
    try {
      if (checks[at]?.check(batch, index) ?? true) return { at, error };
    } catch (thrown) {
      error ??= asError(thrown);
    }
  }
  return { at: -1, error };
}
