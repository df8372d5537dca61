import { isUtf8 } from 'node:buffer';
import { Refusal } from '../../core/base/errors.ts';
import type { Interpolation } from '../../core/component/expressions.ts';
import type { Batch } from '../../core/message/message.ts';
import { compileQuery } from './compile/program.ts';
import { newFrame, type Frame } from './compile/runtime.ts';
import { Failure } from './failure.ts';
import { isStateless, newOrigin, readsFlag } from './parse/calls.ts';
import { MappingCursor } from './parse/cursor.ts';
import { ExpressionParser } from './parse/expressions.ts';
import type { Outcome } from './table.ts';
import type { Environment } from './types.ts';
import { toBytes, toText, type Result } from './values.ts';

const PLAIN_TEXT = /[^$]+|\$/y;
const ESCAPED_QUERY = /\$\{\{!.*?\}\}/sy;

interface Piece {
  readonly query: (frame: Frame) => Outcome;
  /** The text up to the next query. */
  readonly after: string;
}

/** Throws a `CompileError`. */
export function compileInterpolation(source: string, environment: Environment): Interpolation {
  const origin = newOrigin(environment);
  const cursor = new MappingCursor(source);
  const queries = new ExpressionParser(cursor, origin);
  const pieces: Piece[] = [];
  const prefix = readText(cursor);
  while (cursor.take('${!')) {
    cursor.skipBlanks();
    const query = compileQuery(queries.expression());
    cursor.skipBlanks().expect('}');
    pieces.push({ query, after: readText(cursor) });
  }
  const prefixBytes = Buffer.from(prefix);

  function evaluate({ query }: Piece, batch: Batch, index: number): Result {
    const outcome = query(newFrame(batch, index, environment));
    if (outcome instanceof Failure) throw new Refusal(outcome.message);
    return outcome;
  }

  function join(batch: Batch, index: number, spell: (result: Result) => string): string {
    let text = prefix;
    for (const piece of pieces) text += spell(evaluate(piece, batch, index)) + piece.after;
    return text;
  }

  return {
    source,
    stateless: isStateless(origin),
    readsFlag: readsFlag(origin),
    metadataKeys: origin.metadataKeys,
    fixed: pieces.length === 0 ? prefix : undefined,
    prefix,
    text: (batch, index, escape) => join(batch, index, escape ? (result) => escape(toText(result)) : toText),
    key: (batch, index) => join(batch, index, keyText),
    bytes(batch, index) {
      const parts: Buffer[] = prefix === '' && pieces.length > 0 ? [] : [prefixBytes];
      for (const piece of pieces) {
        parts.push(toBytes(evaluate(piece, batch, index)));
        if (piece.after !== '') parts.push(Buffer.from(piece.after));
      }
      return parts.length === 1 ? parts[0]! : Buffer.concat(parts);
    },
  };
}

function keyText(result: Result): string {
  return result instanceof Uint8Array && !isUtf8(result) ? toBytes(result).toString('hex') : toText(result);
}

/** Reads up to the next query. `${{! x }}` stands for the text `${! x }`. */
function readText(cursor: MappingCursor): string {
  let text = '';
  while (!cursor.ended && !cursor.sees('${!')) {
    const escaped = cursor.take(ESCAPED_QUERY);
    text += escaped === undefined ? cursor.take(PLAIN_TEXT) : `\${${escaped.slice(3, -1)}`;
  }
  return text;
}
