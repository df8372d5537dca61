import { copyObject, setField } from '../../../core/message/value.ts';
import { indexInto, sliceOf } from '../brackets.ts';
import { wrongType } from '../failure.ts';
import { metadataValue } from '../functions/message.ts';
import { kind } from '../kinds.ts';
import { equals, operatorFailure, OPERATORS } from '../operators.ts';
import { describe, isConstant, type Expression, type Node } from '../syntax.ts';
import { NOTHING } from '../values.ts';
import { compileCall, convert, noteUnbounded } from './calls.ts';
import { ownField, readPath, storeField } from './fields.ts';
import { blaming, checked, failWith, isFailure, recovering, withContext, within, type Place } from './place.ts';
import { noDocument, notBoolean, objectKey } from './runtime.ts';

export function compile(node: Expression, place: Place): string {
  const { code } = place;
  switch (node.type) {
    case 'literal':
      return code.value(node.value);
    case 'field':
      return readPath(code, baseOf(node, place), node.path);
    case 'get':
      return readPath(code, compile(node.target, place), node.path);
    case 'variable':
      return variable(node.name, place);
    case 'metadata':
      if (node.key === '') return code.variable(code.call(copyObject, 'frame.metadata'));
      return code.variable(
        `${ownField(code, 'frame.metadata', node.key)} ?? ${code.call(metadataValue, 'frame.message', code.value(node.key), 'frame.metadata')}`,
      );
    case 'array':
      return array(node, place);
    case 'object':
      return object(node, place);
    case 'not':
      return not(node, place);
    case 'operator':
      return operator(node, place);
    case 'logic':
      return logic(node, place);
    case 'coalesce':
      return recovering(place, node.left, () => compile(node.right, place), {
        accept: (value) => `${value} !== null && typeof ${value} !== 'symbol'`,
      });
    case 'if':
      return conditional(node, place);
    case 'match':
      return match(node, place);
    case 'lambda':
      return lambda(node, place);
    case 'scoped':
      return compile(node.body, withContext(place, compile(node.target, place)));
    case 'index':
      return checked(place, code.call(indexInto, compile(node.target, place), compile(node.index, place)));
    case 'slice': {
      const parts = [node.target, ...node.bounds].map((part) => (part ? compile(part, place) : 'undefined'));
      return checked(place, code.call(sliceOf, ...parts));
    }
    default:
      return compileCall(node, place);
  }
}

const THIS: Node<'field'> = { type: 'field', base: 'this', path: [] };

/** True if the payload, which is parsed when first needed, is not JSON. */
function lacksDocument({ code, readDocument }: Place): string {
  return `document === undefined && (unreadable ||= (document = ${code.call(readDocument, 'frame.message')}) === undefined)`;
}

function baseOf({ base, path }: Node<'field'>, place: Place): string {
  const { code, output } = place;
  if (base === 'root') {
    if (output === undefined) code.line(failWith(place, 'unable to reference `root` from this context'));
    output?.dropBlanks();
    output?.release(path);
    return output ? 'root' : 'null';
  }
  const known = base === 'this' ? place.contexts.at(-1) : place.names.get(base);
  if (known !== undefined) return known;
  code.line(`if (${lacksDocument(place)}) ${place.fail(code.call(noDocument, 'frame.message', code.value(path)))}`);
  if (output?.mutates) output.release(path);
  return 'document';
}

function variable(name: string, place: Place): string {
  const held = place.output?.variables.get(name) ?? 'undefined';
  const problem = place.output ? `variable '${name}' undefined` : 'variables were undefined';
  place.code.line(`if (${held} === undefined) ${failWith(place, problem)}`);
  return held;
}

/** `deleted()` and nothing are left out of an array or object. */
function isPresent(value: string): string {
  return `typeof ${value} !== 'symbol'`;
}

function array({ items }: Node<'array'>, place: Place): string {
  const values = items.map((item) => compile(item, place));
  const result = place.code.variable(`[${values.join(', ')}]`);
  const filtered = `${result}.filter((item) => ${isPresent('item')})`;
  place.code.line(`if (!(${values.map(isPresent).join(' && ')})) ${result} = ${filtered};`);
  return result;
}

function object({ entries }: Node<'object'>, place: Place): string {
  const { code } = place;
  const fields = entries.map(([keyNode, valueNode]) => {
    const known = keyNode.type === 'literal' ? (keyNode.value as string) : undefined;
    const written = compile(keyNode, within(place, code.value('failed to resolve key')));
    const key = known === undefined ? checked(place, code.call(objectKey, written)) : written;
    return { known, key, value: compile(valueNode, within(place, `"failed to resolve '" + ${key} + "' value"`)) };
  });
  const result = code.variable();
  if (fields.every(({ known }) => known !== undefined && known !== '__proto__')) {
    const whole = fields.map(({ key, value }) => `${key}: ${value}`).join(', ');
    code.line(`if (${fields.map(({ value }) => isPresent(value)).join(' && ')}) ${result} = { ${whole} }; else`);
  }
  code.block('', () => {
    code.line(`${result} = {};`);
    for (const { known, key, value } of fields) {
      const store =
        known === undefined ? `${code.call(setField, result, key, value)};` : storeField(code, result, known, value);
      code.line(`if (${isPresent(value)}) ${store}`);
    }
  });
  return result;
}

function not({ operand }: Node<'not'>, place: Place): string {
  const { code } = place;
  const value = compile(operand, place);
  const { fail } = blaming(place, describe(operand));
  code.line(`if (typeof ${value} !== 'boolean') ${fail(code.call(wrongType, value, "'bool'"))}`);
  return code.variable(`!${value}`);
}

function equality(left: string, right: string, { code }: Place): string {
  const alike = (type: string): string => `typeof ${left} === '${type}' && typeof ${right} === '${type}'`;
  return `(${alike('string')} || ${alike('number')} ? ${left} === ${right} : ${code.call(equals, left, right)})`;
}

function operator(node: Node<'operator'>, place: Place): string {
  const { code } = place;
  const { operator } = node;
  const left = compile(node.left, place);
  const right = compile(node.right, place);
  if (operator === '==' || operator === '!=') {
    return code.variable(`${operator === '!=' ? '!' : ''}${equality(left, right, place)}`);
  }
  const { verb, apply } = OPERATORS[operator];
  const native = verb === 'compare' ? 'number' : verb === 'add' ? 'string' : undefined;
  const result = code.variable();
  if (native) {
    code.line(`if (typeof ${left} === '${native}' && typeof ${right} === '${native}')`);
    code.line(`${result} = ${left} ${operator} ${right}; else`);
  }
  code.block('', () => {
    const explain = operatorFailure(operator, describe(node.left), describe(node.right));
    code.line(`${result} = ${code.call(apply, left, right)};`);
    code.line(`if (${result} === undefined || ${isFailure(code, result)})`);
    code.line(place.fail(code.call(explain, result, left, right)));
    if (verb !== 'compare') noteUnbounded(result, place);
  });
  return result;
}

function logic({ operator, left, right }: Node<'logic'>, place: Place): string {
  const { code } = place;
  const truth = (operand: Expression): string => convert(kind.bool, compile(operand, place), place);
  const result = code.variable(truth(left));
  code.block(`if (${operator === '&&' ? '' : '!'}${result})`, () => code.line(`${result} = ${truth(right)};`));
  return result;
}

/** Gives the value of a condition. Null counts as false only if `nullable`. */
export function condition(node: Expression, job: string, nullable: boolean, place: Place): string {
  const { code } = place;
  const value = compile(node, within(place, code.value(job)));
  const wrong = `typeof ${value} !== 'boolean'${nullable ? ` && ${value} !== null` : ''}`;
  code.line(`if (${wrong}) ${place.fail(code.call(notBoolean, code.value(describe(node)), value))}`);
  return value;
}

function conditional({ branches, otherwise }: Node<'if'>, place: Place): string {
  const { code } = place;
  const result = code.variable(code.value(NOTHING));
  code.escapable((done) => {
    for (const [index, branch] of branches.entries()) {
      const holds = condition(
        branch.condition,
        `failed to check if condition${index === 0 ? '' : ` ${index}`}`,
        true,
        place,
      );
      code.block(`if (${holds})`, () => code.line(`${result} = ${compile(branch.body, place)}; ${done}`));
    }
    if (otherwise) code.line(`${result} = ${compile(otherwise, place)};`);
  });
  return result;
}

function match({ subject, cases }: Node<'match'>, place: Place): string {
  const { code } = place;
  const value = subject ? compile(subject, place) : recovering(place, THIS, () => 'null');
  const inside = withContext(place, value);
  const result = code.variable(code.value(NOTHING));
  code.escapable((done) => {
    for (const [index, { pattern, body }] of cases.entries()) {
      let holds = 'true';
      if (pattern !== undefined) {
        const tested = compile(pattern, within(inside, code.value(`failed to check match case ${index}`)));
        const isValue = pattern.type === 'literal' || (pattern.type === 'function' && isConstant(pattern));
        holds = isValue ? equality(value, tested, place) : `${tested} === true`;
      }
      code.block(`if (${holds})`, () => code.line(`${result} = ${compile(body, inside)}; ${done}`));
    }
  });
  return result;
}

/** A lambda takes the value of `this` under its own name, and `this` goes back to what it was. */
function lambda({ name, body }: Node<'lambda'>, place: Place): string {
  const captured = baseOf(THIS, within(place, place.code.value(`failed to capture context ${name}`)));
  const names = new Map(place.names).set(name, captured);
  return compile(body, { ...place, names, contexts: place.contexts.slice(0, -1) });
}
