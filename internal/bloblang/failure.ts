import { describeError } from '../base/errors.ts';
import { toText, typeName, type Result } from './values.ts';

interface WrongType {
  readonly expected: readonly string[];
  readonly got: Result;
}

/**
 * Why a query failed. Mappings fail as a matter of course under `catch` and `|`, so this is no `Error`: it is returned
 * where speed matters, and its words are put together only if something reads them. It may also be thrown.
 */
export class Failure {
  constructor(
    private readonly problem: string | WrongType,
    /** The query whose value is at fault, such as "field `this.id`". Empty if the problem itself says it all. */
    private readonly culprit?: string,
  ) {}

  /** Names the query at fault, unless a nearer one has been named. */
  blame(culprit: string): Failure {
    return this.culprit === undefined ? new Failure(this.problem, culprit) : this;
  }

  /** The same failure, told as part of a larger job. */
  within(job: string): Failure {
    return new Failure(`${job}: ${this.message}`, this.culprit && typeof this.problem === 'string' ? '' : undefined);
  }

  get message(): string {
    const { problem, culprit } = this;
    if (typeof problem === 'string') return culprit ? `${culprit}: ${problem}` : problem;
    const expected = problem.expected.join(', ').replace(/, (?=\w+$)/, ' or ');
    const from = culprit ? ` from ${culprit}` : '';
    return `expected ${expected} value, got ${typeName(problem.got)}${from}${shown(problem.got)}`;
  }
}

function shown(value: Result): string {
  const type = typeName(value);
  if (type === 'string') return ` ("${toText(value)}")`;
  return type === 'number' || type === 'bool' ? ` (${toText(value)})` : '';
}

/** `expected string or array value, got number from field `this.a` (5)`. */
export function wrongType(got: Result, ...expected: string[]): Failure {
  return new Failure({ expected, got });
}

export function asFailure(thrown: unknown): Failure {
  return thrown instanceof Failure ? thrown : new Failure(describeError(thrown));
}

/** For code that would rather throw than pass a failure along. */
export function orThrow<T>(outcome: T | Failure): T {
  if (outcome instanceof Failure) throw outcome;
  return outcome;
}
