import { describeError, ExpectedError } from '../../core/base/errors.ts';
import { toText, typeName, type Result } from './values.ts';

interface WrongType {
  readonly expected: readonly string[];
  readonly got: Result;
}

/** What stays with a failure as each query around it adds its own words. */
interface Trail {
  /** It names the query at fault already. */
  readonly blamed?: boolean;
  /** What to say instead, if nothing catches it. */
  readonly uncaught?: () => string;
  /** The failure as the innermost named map reported it. */
  readonly fromMap?: Failure;
}

/**
 * Why a query failed. Mappings fail as a matter of course under `catch` and `|`, so this is no `Error`: it is returned
 * where speed matters, and the words of a type error are put together only if something reads them. It may also be thrown.
 */
export class Failure {
  constructor(
    private readonly problem: string | WrongType,
    /** The query whose value is at fault, such as "field `this.id`". Empty if the problem itself says it all. */
    private readonly culprit?: string,
    readonly trail?: Trail,
  ) {}

  /** Names the query at fault, unless a nearer one has been named. */
  blame(culprit: string): Failure {
    if (this.culprit !== undefined || this.trail?.blamed) return this;
    const trail = typeof this.problem === 'string' ? { ...this.trail, blamed: true } : undefined;
    return new Failure(this.problem, culprit, trail);
  }

  /** The same failure, told as part of a larger job. */
  within(job: string): Failure {
    return new Failure(`${job}: ${this.message}`, undefined, this.trail);
  }

  /** As it leaves a named map from the statement on `line`. */
  leavingMap(line: number): Failure {
    if (this.trail?.fromMap) return this.trail.fromMap;
    const { message } = this.within(`failed assignment (line ${line})`);
    const trail: { fromMap?: Failure } = { ...this.trail };
    return (trail.fromMap = new Failure(message, undefined, trail));
  }

  /** As it ends a whole mapping from the statement on `line`. */
  leavingMapping(line: number): Failure {
    return new Failure(`failed assignment (line ${line}): ${this.trail?.uncaught?.() ?? this.message}`);
  }

  get message(): string {
    const { problem, culprit } = this;
    if (typeof problem === 'string') return culprit ? `${culprit}: ${problem}` : problem;
    const expected = problem.expected.join(', ').replace(/, (?=\w+$)/, ' or ');
    const from = culprit ? ` from ${culprit}` : '';
    return `expected ${expected} value, got ${typeName(problem.got)}${from}${shown(problem.got)}`;
  }
}

/** Ends the whole mapping at once. No `catch` or `|` sees it. */
export class Abort extends ExpectedError {}

function shown(value: Result): string {
  const type = typeName(value);
  if (type === 'string') return ` ("${toText(value)}")`;
  return type === 'number' || type === 'bool' ? ` (${toText(value)})` : '';
}

/** `expected string or array value, got number from field `this.a` (5)`. */
export function wrongType(got: Result, ...expected: string[]): Failure {
  return new Failure({ expected, got });
}

/** Throws again what a mapping must not catch: caught, endless recursion could go on in every branch. */
export function asFailure(thrown: unknown): Failure {
  if (thrown instanceof Failure) return thrown;
  if (thrown instanceof Abort || isStackOverflow(thrown)) throw thrown;
  return new Failure(describeError(thrown));
}

export function isStackOverflow(thrown: unknown): boolean {
  return thrown instanceof RangeError && thrown.message === 'Maximum call stack size exceeded';
}

/** For code that would rather throw than pass a failure along. */
export function orThrow<T>(outcome: T | Failure): T {
  if (outcome instanceof Failure) throw outcome;
  return outcome;
}

/** `work`, with whatever it throws returned as a failure of `job`. */
export function prefixing<A extends unknown[], T>(job: string, work: (...args: A) => T): (...args: A) => T | Failure {
  return (...args) => {
    try {
      return work(...args);
    } catch (error) {
      return new Failure(`${job}: ${asFailure(error).message}`);
    }
  };
}
