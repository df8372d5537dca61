/**
 * Most streams repeat one document with other values. A pattern made from such a document checks the next and cuts out its
 * values in a third of the time that `JSON.parse` takes. Any text that no pattern matches is read in the usual way.
 */
import { KIB } from '../base/units.ts';
import { CHARACTERS, ExactReader, STRING } from './exact-reader.ts';
import { objectCode, type Field } from './row-builder.ts';
import { isArray, isObject, shortDecimal, type Value } from './value.ts';

interface Template {
  /** Undefined for a text of another shape. */
  readonly read: (text: string) => Value | undefined;
  hits: number;
}

const MOST_TEMPLATES = 4;
const LONGEST_SAMPLE = 32 * KIB;
/** V8 keeps no more fields than this in a fixed layout. */
const MOST_SLOTS = 1000;
/** V8 does not optimise a very long pattern, so a wide document is matched by several in turn. */
const SLOTS_PER_PATTERN = 32;
/** Making a template costs as much as reading a thousand documents, so each waits twice as long as the one before. */
const MISSES_TO_LEARN = { first: 500, most: 128_000 };
/** A template stays while it has one hit for this many misses. */
const MISSES_PER_HIT = 8;

export class JsonTemplates {
  private templates: Template[] = [];
  private misses = 0;
  private patience = MISSES_TO_LEARN.first;

  read(text: string): Value | undefined {
    for (const template of this.templates) {
      const value = attempt(template, text);
      if (value === undefined) continue;
      template.hits++;
      return value;
    }
    return undefined;
  }

  /** Takes note of a document that `read` did not know. */
  missed(text: string, value: Value): void {
    if (++this.misses < this.patience) return;
    const kept = this.templates.filter(({ hits }) => hits * MISSES_PER_HIT >= this.misses);
    const learnt = text.length <= LONGEST_SAMPLE ? templateOf(value) : undefined;
    if (learnt && attempt(learnt, text) !== undefined) kept.splice(MOST_TEMPLATES - 1, 1, learnt);
    this.templates = kept.map((template) => ({ ...template, hits: 0 }));
    this.misses = 0;
    this.patience = Math.min(2 * this.patience, MISSES_TO_LEARN.most);
  }
}

function attempt(template: Template, text: string): Value | undefined {
  try {
    return template.read(text);
  } catch {
    // A slot held what is not JSON. The usual reader says why.
    return undefined;
  }
}

// A slot takes any scalar, since among hundreds of fields there is nearly always a null or an escape. No text fits two
// of its choices, or a mismatch would backtrack through every combination.
const WORD = String.raw`[-+.\w]+`;
const SCALAR = `(?:${WORD}|${STRING})`;
const ANY_SLOT = `(${SCALAR})`;
const TEXT_SLOT = `(?:"(${CHARACTERS.source})"|(?!"${CHARACTERS.source}")(${SCALAR}))`;
const LIST_SLOT = String.raw`(\[(?:${SCALAR}(?:, ?${SCALAR}){0,64})?\])`;

const isScalar = (value: Value): boolean => !isArray(value) && !isObject(value);

function templateOf(sample: Value): Template | undefined {
  const patterns = [''];
  let slots = 0;
  let groups = 0;
  const blanks: string[] = [];
  const expect = (pattern: string): void => void (patterns[patterns.length - 1] += pattern);

  /** Adds to the patterns, and gives the code that makes a value of what they matched. */
  function codeFor(value: Value): string {
    if (isObject(value)) return objectCode(listOf('{', Object.entries(value), fieldFor, '}'), blanks);
    if (isArray(value) && (value === sample || !value.every(isScalar)))
      return `[${listOf('[', value, codeFor, ']').join(', ')}]`;
    if (++slots % SLOTS_PER_PATTERN === 0) {
      patterns.push('');
      groups = 0;
    }
    const group = (): string => `match${patterns.length - 1}[${++groups}]`;
    expect(typeof value === 'string' ? TEXT_SLOT : isArray(value) ? LIST_SLOT : ANY_SLOT);
    return typeof value === 'string' ? `${group()} ?? slotValue(${group()})` : `slotValue(${group()})`;
  }

  function fieldFor([key, value]: [string, Value]): Field {
    expect(`${RegExp.escape(JSON.stringify(key))}: ?`);
    return [key, codeFor(value)];
  }

  function listOf<T, Code>(open: string, items: readonly T[], codeOf: (item: T) => Code, close: string): Code[] {
    expect(`\\${open}`);
    const codes = items.map((item, index) => {
      if (index > 0) expect(', ?');
      return codeOf(item);
    });
    expect(`\\${close}`);
    return codes;
  }

  const code = codeFor(sample);
  if (slots > MOST_SLOTS) return undefined;
  expect('$');
  const steps = patterns.map(
    (_, index) => `
      patterns[${index}].lastIndex = ${index === 0 ? 0 : `patterns[${index - 1}].lastIndex`};
      const match${index} = patterns[${index}].exec(text);
      if (match${index} === null) return undefined;`,
  );
  const source = `${blanks.join('')} return (text) => { ${steps.join('')} return ${code}; };`;
  // oxlint-disable-next-line typescript/no-implied-eval -- keys enter the code as JSON string literals only
  const link = new Function('patterns', 'slotValue', source);
  const sticky = patterns.map((pattern) => new RegExp(pattern, 'y'));
  return { read: (link as (...parts: unknown[]) => Template['read'])(sticky, slotValue), hits: 0 };
}

function slotValue(text: string): Value {
  if (text === 'null') return null;
  if (text === 'true' || text === 'false') return text === 'true';
  return shortDecimal(text) ?? new ExactReader(text).document();
}
