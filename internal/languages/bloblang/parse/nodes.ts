/** Builds nodes, and works out at once those made of literals alone. A failure to do so is thrown. */
import { setField, type Value } from '../../../core/message/value.ts';
import { Failure } from '../failure.ts';
import { operatorFailure, OPERATORS, type Operator } from '../operators.ts';
import type { Path } from '../paths.ts';
import { describe, type Expression, type Literal, type Node } from '../syntax.ts';
import { typeName, type Result } from '../values.ts';

export function literal(value: Result, name: string = `${typeName(value)} literal`): Literal {
  return { type: 'literal', value, name };
}

export function getNode(target: Expression, path: Path): Expression {
  if (target.type === 'field' || target.type === 'get') return { ...target, path: [...target.path, ...path] };
  return { type: 'get', target, path };
}

export function arrayNode(items: readonly Expression[]): Expression {
  if (!items.every((item) => item.type === 'literal')) return { type: 'array', items };
  return literal(items.map(({ value }) => value).filter((value) => typeof value !== 'symbol'));
}

export function objectNode(entries: Node<'object'>['entries']): Expression {
  const object: Record<string, Value> = {};
  let fixed = true;
  for (const [key, item] of entries) {
    if (key.type === 'literal' && typeof key.value !== 'string') {
      throw new Failure(`object keys must be strings, got ${typeName(key.value)}`);
    }
    if (key.type !== 'literal' || item.type !== 'literal') fixed = false;
    else if (typeof item.value !== 'symbol') setField(object, key.value as string, item.value);
  }
  return fixed ? literal(object) : { type: 'object', entries };
}

export function binaryNode(operator: Operator | '&&' | '||' | '|', left: Expression, right: Expression): Expression {
  if (operator === '|') return { type: 'coalesce', operator, left, right };
  if (operator === '&&' || operator === '||') return { type: 'logic', operator, left, right };
  if (left.type !== 'literal' || right.type !== 'literal') return { type: 'operator', operator, left, right };
  const outcome = OPERATORS[operator].apply(left.value, right.value);
  if (outcome !== undefined && !(outcome instanceof Failure)) return literal(outcome, right.name);
  throw operatorFailure(operator, describe(left), describe(right))(outcome, left.value, right.value);
}
