/**
 * Translates the simple patterns that people mostly write for V8's engine, which is many times faster than a linear one but
 * backtracks. It also works out how much backtracking the pattern allows, so that V8 sees only text short enough to be safe.
 */

/** Steps for each character of text that the worst case may take. */
const BUDGET = 2048;

export interface SimplePattern {
  readonly regExp: RegExp;
  /** Of each group, from 0; empty where it has none. */
  readonly names: readonly string[];
  readonly longestText: number;
}

/** A bit for each ASCII character, and one for all others. */
type Characters = bigint;
const NOT_ASCII = 1n << 128n;

type Term =
  | { readonly type: 'assertion' }
  | { readonly type: 'repeat'; readonly characters: Characters; readonly least: number; readonly most: number }
  | { readonly type: 'group'; readonly branches: readonly (readonly Term[])[] };

/** What is left to match: how it may begin, whether it is certain to match, and its worst case in steps. */
interface Rest {
  readonly first: Characters;
  readonly certain: boolean;
  readonly steps: number;
}

const CHARACTER = /\\[!-/:-@[-`{-~tnrfv]|\\x[\da-fA-F]{2}/.source;
const ATOM = new RegExp(String.raw`${CHARACTER}|\\[dDwWsS]|\[\^?(?:\\.|[^[\]\\])+\]|[^\\^$|?*+()[{]`, 'suy');
const CLASS_ITEM = new RegExp(String.raw`\\[dDwWs]|(${CHARACTER}|[^\\])(?:-(${CHARACTER}|[^\\]))?`, 'gsuy');
const ASSERTION = /[\^$]|\\[bAz]/y;
const GROUP = /\((?:\?:|\?P?<(\w+)>|(?!\?))/y;
const QUANTIFIER = /(?:[?*+]|\{(0|[1-9]\d{0,2})(,(0|[1-9]\d{0,2})?)?\})\??/y;
const ASSERTIONS: Readonly<Record<string, string>> = { '\\A': '^', '\\z': '$' };
/** Under `(?m)`. V8's own flag would also end a line at CR and U+2028. */
const LINE_ASSERTIONS: Readonly<Record<string, string>> = { ...ASSERTIONS, '^': '(?<=^|\\n)', $: '(?=$|\\n)' };
const SPACES = '\\t\\n\\f\\r ';
const CLASSES: Readonly<Record<string, string>> = { '.': '[^\\n]', '\\s': `[${SPACES}]`, '\\S': `[^${SPACES}]` };
const LONGEST_PATTERN = 1000;

/** Undefined for a pattern that is not simple, or not valid. */
export function simplePattern(pattern: string): SimplePattern | undefined {
  const prefix = /^\(\?(?:im?|mi?)\)/.exec(pattern)?.[0] ?? '';
  const foldsCase = prefix.includes('i');
  // The two engines fold a few letters outside ASCII differently next to these.
  if (pattern.length > LONGEST_PATTERN || (foldsCase && /\\[bW]/.test(pattern))) return undefined;
  try {
    const assertions = prefix.includes('m') ? LINE_ASSERTIONS : ASSERTIONS;
    const translator = new Translator(pattern.slice(prefix.length), foldsCase ? 'iu' : 'u', assertions);
    const branches = translator.whole();
    const regExp = new RegExp(translator.source, `g${translator.flags}`);
    const anchored = branches.length === 1 && translator.source.startsWith('^');
    return { regExp, names: translator.names, longestText: longestSafeText({ type: 'group', branches }, anchored) };
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

function longestSafeText(whole: Term, anchored: boolean): number {
  let longest = -1;
  for (let length = 8; length <= 2 ** 30; length *= 2) {
    const { steps } = before(whole, { first: 0n, certain: true, steps: 1 }, length);
    if (steps > (anchored ? BUDGET * length : BUDGET)) break;
    longest = length;
  }
  return longest;
}

/** What is left to match when `term` comes before `rest`, in a text of this length. */
function before(term: Term, rest: Rest, length: number): Rest {
  if (term.type === 'assertion') return { ...rest, certain: false, steps: rest.steps + 1 };
  if (term.type === 'group') {
    const ways = term.branches.map((branch) =>
      branch.reduceRight((after, inner) => before(inner, after, length), rest),
    );
    return {
      first: ways.reduce((all, { first }) => all | first, 0n),
      certain: ways.some(({ certain }) => certain),
      steps: ways.reduce((all, { steps }) => all + steps, 0),
    };
  }
  const { characters, least, most } = term;
  // Before a match that is certain nothing is given back, and the search resumes after what was read.
  const choices = rest.certain ? 0 : Math.min(most - least, length);
  // Each character given back is a new attempt at the rest, which ends at once unless the rest can begin with it.
  const attempts = (characters & rest.first) === 0n ? 1 : choices + 1;
  return {
    first: least === 0 ? characters | rest.first : characters,
    certain: least === 0 && rest.certain,
    steps: least + choices + attempts * rest.steps,
  };
}

function canBeEmpty(term: Term): boolean {
  if (term.type === 'group') return term.branches.some((branch) => branch.every(canBeEmpty));
  return term.type === 'assertion' || term.least === 0;
}

/** Throws a `SyntaxError` at anything that is not simple. */
class Translator {
  source = '';
  readonly names = [''];
  private at = 0;

  constructor(
    private readonly pattern: string,
    readonly flags: string,
    private readonly assertions: Readonly<Record<string, string>>,
  ) {}

  whole(): Term[][] {
    const branches = this.branches();
    if (this.at < this.pattern.length) throw new SyntaxError();
    return branches;
  }

  private take(token: RegExp): RegExpExecArray | null {
    token.lastIndex = this.at;
    const found = token.exec(this.pattern);
    if (found) this.at = token.lastIndex;
    return found;
  }

  /** Moves past what is spelled the same in both syntaxes. */
  private copy(token: RegExp): RegExpExecArray | null {
    const found = this.take(token);
    this.source += found?.[0] ?? '';
    return found;
  }

  private branches(): Term[][] {
    const branches: Term[][] = [[]];
    while (this.at < this.pattern.length && this.pattern[this.at] !== ')') {
      if (this.copy(/\|/y)) branches.push([]);
      else branches.at(-1)!.push(this.term());
    }
    return branches;
  }

  private term(): Term {
    const assertion = this.take(ASSERTION)?.[0];
    if (assertion !== undefined) {
      this.source += this.assertions[assertion] ?? assertion;
      return { type: 'assertion' };
    }
    const opening = this.take(GROUP);
    return opening ? this.group(opening) : this.repeat();
  }

  /** A repeated group may take exponential time, and the engines differ on what it captures. So only `?` is simple. */
  private group([opening, name = '']: RegExpExecArray): Term {
    if (name !== '' && this.names.includes(name)) throw new SyntaxError();
    if (opening !== '(?:') this.names.push(name);
    this.source += opening === '(?:' ? opening : '(';
    const group: Term = { type: 'group', branches: this.branches() };
    if (!this.copy(/\)/y)) throw new SyntaxError();
    if (!this.copy(/\?\??/y)) return group;
    if (canBeEmpty(group)) throw new SyntaxError();
    return { type: 'group', branches: [...group.branches, []] };
  }

  private repeat(): Term {
    const written = this.take(ATOM)?.[0];
    if (written === undefined) throw new SyntaxError();
    const atom = CLASSES[written] ?? (written.startsWith('[') ? translateClass(written) : translateCharacter(written));
    this.source += atom;
    const characters = charactersOf(atom, this.flags);
    const [quantifier, least, comma, most] = this.copy(QUANTIFIER) ?? [];
    if (quantifier === undefined) return { type: 'repeat', characters, least: 1, most: 1 };
    if (least !== undefined)
      return { type: 'repeat', characters, least: +least, most: comma ? +(most ?? Infinity) : +least };
    return {
      type: 'repeat',
      characters,
      least: quantifier[0] === '+' ? 1 : 0,
      most: quantifier[0] === '?' ? 1 : Infinity,
    };
  }
}

function translateCharacter(written: string): string {
  return /^\\?\w/.test(written) && written !== '\\_'
    ? written
    : `\\u{${written.replace(/^\\/, '').codePointAt(0)!.toString(16)}}`;
}

function translateClass(written: string): string {
  const opening = written.startsWith('[^') ? '[^' : '[';
  const body = written.slice(opening.length, -1);
  const items = [...body.matchAll(CLASS_ITEM)];
  if (body === '' || items.map(([item]) => item).join('') !== body) throw new SyntaxError();
  const translated = items.map(([item, from, to]) => {
    if (from === undefined) return item === '\\s' ? SPACES : item;
    return to === undefined ? translateCharacter(from) : `${translateCharacter(from)}-${translateCharacter(to)}`;
  });
  return `${opening}${translated.join('')}]`;
}

function charactersOf(atom: string, flags: string): Characters {
  const matcher = new RegExp(atom, flags);
  let characters = flags.includes('i') || /^\[\^|\\[DW]|\\x[^0-7]|\\u\{([^0-7]\w|\w{3})/.test(atom) ? NOT_ASCII : 0n;
  for (let code = 0; code < 128; code++) if (matcher.test(String.fromCharCode(code))) characters |= 1n << BigInt(code);
  return characters;
}
