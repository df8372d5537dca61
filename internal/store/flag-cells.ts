/** An error flag as cells, with what its fault holds for a dead letter. */
import { Fault, type Failed, type Flag, type Held } from '../core/message/fault.ts';
import type { Identity } from '../core/message/identity.ts';
import type { Batch } from '../core/message/message.ts';
import type { Cell } from './cells.ts';

type FailedCell = [reason: string] | [reason: string, type: string, label: string, path: string];
/** What a fault holds is written once, and after that named by its place among those of the record. */
type HeldCell = null | number | [entrance: string, messages: Cell[]];
/** Text alone is a failure that nothing has handled. */
export type FlagCell =
  string | [handled: FailedCell] | [last: FailedCell, first: FailedCell, isFinal: boolean, HeldCell];

/** Serves one record. */
export class FlagCells {
  private readonly helds: Held[] = [];

  flatten(flag: Flag, flattenHeld: (batch: Batch) => Cell[]): FlagCell {
    const { cause, held, isHandled, isFinal } = flag.fault;
    if (isHandled) return [failedCell(flag)];
    let heldCell: HeldCell = held?.entrance === undefined ? null : this.helds.lastIndexOf(held);
    if (heldCell === -1) {
      heldCell = [held!.entrance!, flattenHeld(held!.batch)];
      this.helds.push(held!);
    }
    return [failedCell(flag), failedCell(cause), isFinal, heldCell];
  }

  revive(cell: FlagCell, identity: Identity, reviveHeld: (cells: Cell[]) => Batch): Flag {
    const [last, first, isFinal, held] = typeof cell === 'string' ? [[cell] as FailedCell, [cell] as FailedCell] : cell;
    const fault = new Fault(reviveFailed(first ?? last), identity);
    if (first === undefined) fault.handle();
    if (isFinal) fault.finalize();
    if (Array.isArray(held)) this.helds.push({ entrance: held[0], batch: reviveHeld(held[1]) });
    if (held !== null && held !== undefined) fault.held = this.helds.at(typeof held === 'number' ? held : -1);
    return { ...reviveFailed(last), fault };
  }
}

function failedCell({ reason, source }: Failed): FailedCell {
  return source ? [reason, source.type, source.label, source.path] : [reason];
}

function reviveFailed([reason, type, label, path]: FailedCell): Failed {
  return { reason, source: type === undefined ? undefined : { type, label: label!, path: path! } };
}
