/** Reads JSON as Bento does: one document, with every number exact. */
import { ExactReader, NUMBER, OPEN_ARRAY, OPEN_OBJECT, PLAIN_NUMBER } from './exact-reader.ts';
import { JsonTemplates } from './json-templates.ts';
import {
  isArray,
  isObject,
  isPlainNumber,
  MAX_DEPTH,
  numberFromText,
  NumberText,
  tooDeep,
  type Value,
  type ValueObject,
} from './value.ts';

/** Passes over all that `JSON.parse` cannot spoil. */
const HARMLESS = new RegExp(
  String.raw`[^"\d-]*(?:(?:"[^"\\]*(?:\\.[^"\\]*)*"|${PLAIN_NUMBER.source})[^"\d-]*){0,1000}`,
  'y',
);

const templates = new JsonTemplates();

export function parseJson(text: string): Value {
  return parseKnownShape(text) ?? parseNewShape(text);
}

/** Undefined unless the document is like many before it. */
export function parseKnownShape(text: string): Value | undefined {
  return templates.read(text);
}

export function parseNewShape(text: string): Value {
  let value = parseNatively(text);
  if (value === undefined) value = new ExactReader(text).document();
  else if (mayBeTooDeep(text)) checkDepth(value, 1);
  if (isObject(value) || isArray(value)) templates.missed(text, value);
  return value;
}

/** Reads any number of documents, one after another. */
export function parseJsonDocuments(text: string): Iterable<Value> {
  return new ExactReader(text).documents();
}

/** Undefined where `JSON.parse` might spoil a number, or fails: its message would quote the payload. */
function parseNatively(text: string): Value | undefined {
  const first = text.charCodeAt(0);
  if (first !== OPEN_OBJECT && first !== OPEN_ARRAY) return undefined;
  try {
    return hasOnlyPlainNumbers(text) ? (JSON.parse(text) as Value) : undefined;
  } catch {
    return undefined;
  }
}

function hasOnlyPlainNumbers(text: string): boolean {
  for (let at = 0; at < text.length;) {
    HARMLESS.lastIndex = at;
    HARMLESS.test(text);
    if (HARMLESS.lastIndex > at) {
      at = HARMLESS.lastIndex;
      continue;
    }
    NUMBER.lastIndex = at;
    if (!NUMBER.test(text) || typeof numberFromText(text.slice(at, NUMBER.lastIndex)) !== 'number') return false;
    at = NUMBER.lastIndex;
  }
  return true;
}

/** Counting brackets is far quicker than walking a wide object. */
function mayBeTooDeep(text: string): boolean {
  if (text.length <= 2 * MAX_DEPTH) return false;
  let opened = 0;
  for (const bracket of '{[')
    for (let at = text.indexOf(bracket); at >= 0 && opened <= MAX_DEPTH; at = text.indexOf(bracket, at + 1)) opened++;
  return opened > MAX_DEPTH;
}

function checkDepth(value: Value, depth: number): void {
  if (typeof value !== 'object' || value === null) return;
  if (depth > MAX_DEPTH) throw tooDeep();
  if (isArray(value)) for (const item of value) checkDepth(item, depth + 1);
  else for (const key in value as ValueObject) checkDepth((value as ValueObject)[key]!, depth + 1);
}

/** Whether the value would be the same after being written as JSON and read again. */
export function survivesJson(value: Value, depth: number = 1): boolean {
  if (typeof value === 'string' || typeof value === 'boolean' || value === null) return true;
  if (typeof value === 'number') return isPlainNumber(value);
  if (depth > MAX_DEPTH) return false;
  if (isObject(value)) {
    for (const key in value) if (!survivesJson(value[key]!, depth + 1)) return false;
    return true;
  }
  return isArray(value) ? value.every((item) => survivesJson(item, depth + 1)) : value instanceof NumberText;
}
