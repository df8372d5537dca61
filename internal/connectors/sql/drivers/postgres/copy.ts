/** Loading rows with COPY, where that does just what INSERT does. */
import type { Duplex } from 'node:stream';
import { KIB } from '../../../../core/base/units.ts';
import type { Cell } from '../../driver.ts';
import type { Exchange } from './exchange.ts';
import { Wire } from './wire.ts';

/** Small enough that the server works on one piece while the next is being encoded. */
const PIECE_BYTES = 32 * KIB;

/** COPY ignores rules, and is not for views or for tables with row security. */
export const TAKES_COPY = `SELECT 1 FROM pg_class
  WHERE oid = to_regclass($1) AND relkind IN ('r', 'p') AND NOT relhasrules AND NOT relrowsecurity`;

export function sendRows(
  stream: Duplex,
  exchange: Exchange,
  rows: Iterable<readonly Cell[]>,
  types: readonly number[],
): void {
  const iterator = rows[Symbol.iterator]();
  const sendPiece = (): void => {
    if (exchange.isOver) return;
    const piece = new Wire(2 * PIECE_BYTES);
    if (!piece.copyData(iterator, types, PIECE_BYTES)) stream.write(piece.copyDone().bytes());
    else stream.write(piece.bytes(), (error) => error ?? setImmediate(sendPiece));
  };
  sendPiece();
}
