import type { RouteHandler } from '../../../core/component/context.ts';
import { percentDecode } from '../url-template.ts';

export interface Match {
  readonly handler: RouteHandler;
  readonly parameters: Readonly<Record<string, string>>;
}

interface Pattern {
  readonly path: string;
  readonly expression: RegExp;
  readonly names: readonly string[];
  readonly handler: RouteHandler;
  /** The more of a path that is spelt out, the sooner it is tried. */
  readonly rank: number;
}

const PARAMETER = /\{([^{}:]+)(?::((?:[^{}]|\{[^{}]*\})+))?\}/;

/** In a path, `{name}` matches one segment, `{name:regexp}` what the expression does, and a final `/` any rest. */
export class Router {
  private readonly exact = new Map<string, Match>();
  private patterns: Pattern[] = [];

  /** Replaces any route with the same path. */
  add(path: string, handler: RouteHandler): void {
    const [start = '', ...rest] = path.split(PARAMETER);
    if (rest.length === 0) this.exact.set(path, { handler, parameters: {} });
    if (rest.length === 0 && !path.endsWith('/')) return;
    const names: string[] = [];
    let source = RegExp.escape(start);
    for (let at = 0; at < rest.length; at += 3) {
      source += `(?<p${names.length}>${rest[at + 1] ?? '[^/]+'})${RegExp.escape(rest[at + 2]!)}`;
      names.push(rest[at]!);
    }
    const expression = new RegExp(`^${source}${path.endsWith('/') ? '' : '$'}`);
    this.patterns = this.patterns.filter((pattern) => pattern.path !== path);
    this.patterns.push({
      path,
      expression,
      names,
      handler,
      rank: path.replace(new RegExp(PARAMETER, 'g'), '_').length,
    });
    this.patterns.sort((left, right) => right.rank - left.rank);
  }

  /** `target` is as the request gave it, query and all. */
  find(target: string): Match | undefined {
    const queryAt = target.indexOf('?');
    const path = percentDecode(queryAt < 0 ? target : target.slice(0, queryAt));
    const exact = this.exact.get(path);
    if (exact) return exact;
    for (const { expression, names, handler } of this.patterns) {
      const match = expression.exec(path);
      if (match)
        return { handler, parameters: Object.fromEntries(names.map((name, at) => [name, match.groups![`p${at}`]!])) };
    }
    return path.endsWith('/') ? this.exact.get(path.slice(0, -1)) : undefined;
  }
}
