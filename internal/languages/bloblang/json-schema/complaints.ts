/** Ajv's findings in the words that Bento has for them, since configs match on `error()`. */
import type { ErrorObject } from 'ajv';
import { jsonText } from '../../../core/message/json-write.ts';
import { isArray, type Value } from '../../../core/message/value.ts';
import { typeName } from '../values.ts';

const MOST_COMPLAINTS = 100;

/** One line for each: the dotted path of the value, and what is wrong with it. */
export function complaints(errors: readonly ErrorObject[]): string {
  const lines = errors.slice(0, MOST_COMPLAINTS).map((error) => {
    const path = error.instancePath.slice(1).replaceAll('/', '.').replaceAll('~1', '/').replaceAll('~0', '~');
    const field = error.instancePath === '' ? '(root)' : path;
    return `${field} ${describe(error, field)}`;
  });
  return [...lines, ...(errors.length > MOST_COMPLAINTS ? [`and ${errors.length - MOST_COMPLAINTS} more`] : [])].join(
    '\n',
  );
}

function describe({ keyword, params, schema, parentSchema, data, message }: ErrorObject, field: string): string {
  const setting = String(schema);
  switch (keyword) {
    case 'type':
      return `invalid type. expected: ${isArray(schema) && schema.length > 1 ? `[${setting}]` : setting}, given: ${typeOf(data as Value)}`;
    case 'required':
      return `${params.missingProperty} is required`;
    case 'additionalProperties':
      return `additional property ${params.additionalProperty} is not allowed`;
    case 'dependencies':
      return `has a dependency on ${params.missingProperty}`;
    case 'propertyNames':
      return `property name of "${params.propertyName}" does not match`;
    case 'minProperties':
      return `must have at least ${setting} properties`;
    case 'maxProperties':
      return `must have at most ${setting} properties`;
    case 'enum':
      return `${field} must be one of the following: ${(schema as Value[]).map(jsonText).join(', ')}`;
    case 'const':
      return `${field} does not match: ${jsonText(schema as Value)}`;
    case 'multipleOf':
      return `must be a multiple of ${setting}`;
    case 'minimum':
      return `must be greater than ${parentSchema?.exclusiveMinimum === true ? '' : 'or equal to '}${setting}`;
    case 'maximum':
      return `must be less than ${parentSchema?.exclusiveMaximum === true ? '' : 'or equal to '}${setting}`;
    case 'exclusiveMinimum':
      return `must be greater than ${setting}`;
    case 'exclusiveMaximum':
      return `must be less than ${setting}`;
    case 'minLength':
      return `string length must be greater than or equal to ${setting}`;
    case 'maxLength':
      return `string length must be less than or equal to ${setting}`;
    case 'pattern':
    case 'format':
      return `does not match ${keyword} '${setting}'`;
    case 'minItems':
      return `array must have at least ${setting} items`;
    case 'maxItems':
      return `array must have at most ${setting} items`;
    case 'uniqueItems':
      return 'array items must be unique';
    case 'additionalItems':
      return 'no additional items allowed on array';
    case 'contains':
      return 'at least one of the items must match';
    case 'anyOf':
      return 'must validate at least one schema (anyof)';
    case 'oneOf':
      return 'must validate one and only one schema (oneof)';
    case 'not':
      return 'must not validate the schema (not)';
    case 'if':
      return `must validate "${params.failingKeyword}" as "if" was ${params.failingKeyword === 'then' ? '' : 'not '}valid`;
    case 'false schema':
      return 'false always fails validation';
    default:
      return message ?? keyword;
  }
}

function typeOf(value: Value): string {
  return typeof value === 'boolean' ? 'boolean' : Number.isInteger(value) ? 'integer' : typeName(value);
}
