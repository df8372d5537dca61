/** JSON Schema drafts 4, 6 and 7, as Bento reads them, on Ajv. */
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { AnySchema, Options, ValidateFunction } from 'ajv';
import { describeError, Refusal } from '../../../core/base/errors.ts';
import { lazyPackage } from '../../../core/base/modules.ts';
import { parseJson } from '../../../core/message/json-read.ts';
import { getField, isArray, isObject, setField, type Value, type ValueObject } from '../../../core/message/value.ts';
import { Pattern } from '../../../core/regex/pattern.ts';
import { complaints } from './complaints.ts';
import { exactKeywords, plainCopy, type Originals } from './exact-keywords.ts';
import { stringFormats } from './formats.ts';

const ajvPackage = lazyPackage<typeof import('ajv')>('ajv');

/** What is wrong with a value, a line for each fault, or undefined if it fits the schema. */
export type Validator = (value: Value) => string | undefined;

/** A schema refers to one that is not in a file. Fetch it, add it to `fetched`, and compile again. */
export class RemoteSchema extends Refusal {
  constructor(readonly url: string) {
    super(`the schema refers to ${url}, which only the json_schema processor can fetch`);
  }
}

/** Patterns have Go's syntax and run in linear time. Ajv tells them apart by their text. */
const regExp = Object.assign((source: string) => Object.assign(new Pattern(source), { toString: () => source }), {
  code: '',
});

const OPTIONS: Options = {
  allErrors: true,
  verbose: true,
  ownProperties: true,
  ignoreKeywordsWithRef: true,
  strict: false,
  meta: false,
  validateSchema: false,
  logger: false,
  code: { regExp },
};

/** Files that `schema` refers to are read now. Throws a `Refusal` for a mistake in any of them. */
export function compileSchema(schema: Value, fetched: ReadonlyMap<string, string> = new Map()): Validator {
  const { Ajv, MissingRefError } = ajvPackage();
  const originals: Originals = new WeakMap();
  let root: Value = null;
  const ajv = new Ajv({ ...OPTIONS, formats: stringFormats() }).removeKeyword('id');
  for (const definition of exactKeywords(originals, () => root))
    ajv.removeKeyword(definition.keyword).addKeyword(definition);
  const prepare = (document: Value): AnySchema => plainCopy(adapted(document), originals) as AnySchema;
  const prepared = prepare(schema);
  const loaded = new Set<string>();

  function compile(): ValidateFunction {
    try {
      return ajv.compile(prepared);
    } catch (error) {
      if (!(error instanceof MissingRefError) || error.missingSchema === '' || loaded.has(error.missingSchema)) {
        throw new Refusal(describeError(error));
      }
      const url = error.missingSchema;
      loaded.add(url);
      ajv.addSchema(prepare(parseJson((fetched.get(url) ?? readSchema(url)).replace(/^\uFEFF/, ''))), url);
      return compile();
    }
  }

  const validate = compile();
  return (value) => (validate(plainCopy((root = value), originals)) ? undefined : complaints(validate.errors!));
}

/** The URL of a schema that a config names. Bento takes all that follows `file://` for a path, which may be relative. */
export function schemaUrl(location: string): string {
  return /^https?:\/\//.test(location) ? location : pathToFileURL(resolve(location.replace(/^file:\/\//, ''))).href;
}

function readSchema(url: string): string {
  if (/^https?:/.test(url)) throw new RemoteSchema(url);
  if (!url.startsWith('file:')) throw new Refusal(`cannot find the schema ${url}; give a file:// or http:// address`);
  return readFileSync(url.startsWith('file:///') ? fileURLToPath(url) : url.slice('file://'.length), 'utf8');
}

const HOLDS_SCHEMAS = new Set([
  'additionalItems',
  'additionalProperties',
  'allOf',
  'anyOf',
  'contains',
  'else',
  'if',
  'items',
  'not',
  'oneOf',
  'propertyNames',
  'then',
]);
const NAMES_SCHEMAS = new Set(['$defs', 'definitions', 'dependencies', 'patternProperties', 'properties']);
/** Ajv acts on these, and the drafts do not. */
const EXTENSIONS = new Set(['$async', '$schema', 'nullable']);

/** The same schema, in terms that make Ajv follow the drafts. */
function adapted(schema: Value): Value {
  if (isArray(schema)) return schema.map(adapted);
  if (!isObject(schema)) return schema;
  const result: Record<string, Value> = {};
  for (const [keyword, setting] of Object.entries(schema)) {
    if (HOLDS_SCHEMAS.has(keyword)) result[keyword] = adapted(setting);
    else if (NAMES_SCHEMAS.has(keyword) && isObject(setting))
      result[keyword] = Object.fromEntries(Object.entries(setting).map(([name, inner]) => [name, adapted(inner)]));
    else if (keyword === 'id' && typeof setting === 'string') result.$id ??= setting;
    else if (!EXTENSIONS.has(keyword)) setField(result, keyword, setting);
  }
  // Ajv checks a type even beside a reference, and passes over a property of this name.
  if (result.$ref !== undefined) delete result.type;
  const hidden = isObject(result.properties) ? getField(result.properties, '__proto__') : undefined;
  if (hidden !== undefined)
    result.patternProperties = { ...(result.patternProperties as ValueObject), '^__proto__$': hidden };
  return result;
}
