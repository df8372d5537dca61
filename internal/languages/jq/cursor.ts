import { Refusal } from '../../core/base/errors.ts';

const SPACE = /(?:\s|#.*)*/y;
const SYMBOL = /\?\/\/|\/\/=?|\.\.|[-+*/%|=!<>]=|[a-zA-Z_]\w*|[^]/y;

/** A place in the text of a query. */
export class QueryCursor {
  private at = 0;

  constructor(private readonly text: string) {}

  /** Takes what a sticky `pattern` matches, after any white space. */
  match(pattern: RegExp): string | undefined {
    this.matchHere(SPACE);
    return this.matchHere(pattern);
  }

  matchHere(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.text)?.[0];
    this.at += found?.length ?? 0;
    return found;
  }

  /** The next operator, word or character, or nothing at the end. */
  peek(): string {
    const found = this.match(SYMBOL) ?? '';
    this.at -= found.length;
    return found;
  }

  take(symbol: string): boolean {
    if (this.peek() !== symbol) return false;
    this.at += symbol.length;
    return true;
  }

  expect(symbol: string): void {
    if (!this.take(symbol)) this.fail(`"${symbol}"`);
  }

  /** Items up to and including `end`, of which there may be none. */
  list<T>(item: () => T, separator: string, end: string): T[] {
    const items: T[] = [];
    while (!this.take(end)) {
      items.push(item());
      if (this.peek() !== end && !this.take(separator)) this.fail(`"${separator}" or "${end}"`);
    }
    return items;
  }

  fail(expected: string): never {
    const found = this.peek();
    const lines = this.text.slice(0, this.at).split('\n');
    const place = `line ${lines.length}, column ${lines.at(-1)!.length + 1}`;
    throw new Refusal(
      `expected ${expected} at ${place} of the query, not ${found ? JSON.stringify(found) : 'its end'}`,
    );
  }
}
