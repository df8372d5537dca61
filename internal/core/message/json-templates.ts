/**
 * Most streams repeat one document with other values. A pattern made from such a document checks the next and cuts out its
 * values in a third of the time that `JSON.parse` takes. Any text that no pattern matches is read in the usual way.
 */
import { literalPattern } from '../base/patterns.ts';
import { CHARACTERS, PLAIN_NUMBER } from './exact-reader.ts';
import { literalKey } from './row-builder.ts';
import { isArray, isObject, type Value } from './value.ts';

interface Template {
  readonly pattern: RegExp;
  readonly build: (match: RegExpExecArray) => Value;
  hits: number;
}

const MOST_TEMPLATES = 4;
const LONGEST_SAMPLE = 2000;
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
      const match = template.pattern.exec(text);
      if (match === null) continue;
      template.hits++;
      return template.build(match);
    }
    return undefined;
  }

  /** Takes note of a document that `read` did not know. */
  missed(text: string, value: Value): void {
    if (++this.misses < this.patience) return;
    const kept = this.templates.filter(({ hits }) => hits * MISSES_PER_HIT >= this.misses);
    const learnt = text.length <= LONGEST_SAMPLE ? templateOf(value) : undefined;
    if (learnt?.pattern.test(text)) kept.splice(MOST_TEMPLATES - 1, 1, learnt);
    this.templates = kept.map((template) => ({ ...template, hits: 0 }));
    this.misses = 0;
    this.patience = Math.min(2 * this.patience, MISSES_TO_LEARN.most);
  }
}

/** A piece of a pattern, and the code that makes a value of what it matched. */
type Part = readonly [pattern: string, code: string];

function templateOf(sample: Value): Template {
  let groups = 0;

  function partFor(value: Value): Part {
    if (isArray(value)) return listOf('[', value.map(partFor), ']');
    if (isObject(value)) return listOf('{', Object.entries(value).map(fieldFor), '}');
    if (value === null) return ['null', 'null'];
    const text = `match[${++groups}]`;
    if (typeof value === 'string') return [`"(${CHARACTERS.source})"`, text];
    return typeof value === 'boolean'
      ? ['(true|false)', `${text} === 'true'`]
      : [`(${PLAIN_NUMBER.source})`, `+${text}`];
  }

  function fieldFor([key, value]: [string, Value]): Part {
    const [pattern, code] = partFor(value);
    return [`${literalPattern(JSON.stringify(key))}: ?${pattern}`, `${literalKey(key)}: ${code}`];
  }

  const [pattern, code] = partFor(sample);
  // oxlint-disable-next-line typescript/no-implied-eval -- keys enter the code as JSON string literals only
  const build = new Function('match', `return ${code};`) as Template['build'];
  return { pattern: new RegExp(`^${pattern}$`), build, hits: 0 };
}

function listOf(open: string, parts: readonly Part[], close: string): Part {
  return [
    `\\${open}${parts.map(([pattern]) => pattern).join(', ?')}\\${close}`,
    `${open}${parts.map(([, code]) => code).join(', ')}${close}`,
  ];
}
