/** Regular expressions with Go's syntax and results. A search takes time in proportion to the text. */
import type { RE2JS } from 're2js';
import { lazyPackage } from '../base/modules.ts';
import { MAX_TEXT, tooLong } from '../message/value.ts';
import { simplePattern } from './simple.ts';

const re2js = lazyPackage<{ RE2JS: typeof RE2JS }>('re2js');

/** The text of each group, from 0, and where the match begins. */
export type Match = readonly (string | undefined)[] & { readonly index: number };

type Search = (from: number) => Match | null;

export class Pattern {
  /** Of each group, from 0; empty where it has none. */
  readonly names: readonly string[];
  private readonly simple: ReturnType<typeof simplePattern>;
  private compiled: RE2JS | undefined;

  /** Throws for a pattern that is not valid. */
  constructor(private readonly source: string) {
    this.simple = simplePattern(source);
    this.names = this.simple?.names ?? groupNames(this.linear);
  }

  private get linear(): RE2JS {
    return (this.compiled ??= re2js().RE2JS.compile(this.source));
  }

  /** V8's form of the pattern, if it is safe on this text. */
  private native(text: string): RegExp | undefined {
    return this.simple !== undefined && text.length <= this.simple.longestText ? this.simple.regExp : undefined;
  }

  private searching(text: string): Search {
    const native = this.native(text);
    if (native !== undefined) return (from) => ((native.lastIndex = from), native.exec(text));
    const matcher = this.linear.matcher(text);
    return (from) => {
      if (!matcher.find(from)) return null;
      return Object.assign(
        this.names.map((_, group) => matcher.group(group) ?? undefined),
        { index: matcher.start() },
      );
    };
  }

  test(text: string): boolean {
    const native = this.native(text);
    if (native === undefined) return this.linear.test(text);
    native.lastIndex = 0;
    return native.test(text);
  }

  first(text: string): Match | null {
    return this.searching(text)(0);
  }

  /** Where each group of a match in `text` begins, from group 0. */
  groupStarts(text: string, match: Match): number[] {
    if (match.length === 1) return [match.index];
    const matcher = this.linear.matcher(text);
    matcher.find(match.index);
    return this.names.map((_, group) => matcher.start(group));
  }

  /** As in Go, an empty match right after another match does not count. */
  each(text: string, visit: (match: Match) => void): void {
    const search = this.searching(text);
    for (let from = 0, lastEnd = -1; from <= text.length;) {
      const match = search(from);
      if (match === null) return;
      const end = match.index + match[0]!.length;
      if (end !== lastEnd) visit(match);
      lastEnd = end;
      from = end > match.index ? end : end + ((text.codePointAt(end) ?? 0) > 0xffff ? 2 : 1);
    }
  }

  /** Replaces every match with `template`, in which `$1`, `$name` and `${name}` stand for groups and `$$` for `$`. */
  replacer(template: string): (text: string) => string {
    const parts = template.split(/(\$\$|\$\{[\p{L}\p{Nd}_]+\}|\$[\p{L}\p{Nd}_]+)/u).map((part, nth) => {
      if (nth % 2 === 0) return part;
      const name = part.replace(/[${}]/g, '');
      return name === '' ? '$' : /^(0|[1-9]\d*)$/.test(name) ? Number(name) : this.names.indexOf(name);
    });
    return (text) => {
      let result = '';
      let copied = 0;
      this.each(text, (match) => {
        result += text.slice(copied, match.index);
        for (const part of parts) result += typeof part === 'string' ? part : (match[part] ?? '');
        if (result.length > MAX_TEXT) throw tooLong();
        copied = match.index + match[0]!.length;
      });
      return result + text.slice(copied);
    };
  }
}

function groupNames(pattern: RE2JS): string[] {
  const names = Array.from({ length: pattern.groupCount() + 1 }, () => '');
  for (const [name, group] of Object.entries(pattern.namedGroups())) names[group] = name;
  return names;
}
