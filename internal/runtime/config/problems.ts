import { FatalError } from '../../core/base/errors.ts';
import { hidePasswords } from '../../core/base/secrets.ts';
import type { Severity } from '../../core/component/define.ts';

/** Keys and indexes from the top of a config down to one field. */
export type FieldPath = readonly (string | number)[];

export interface Problem {
  readonly file: string;
  readonly line: number;
  readonly column: number;
  readonly path: FieldPath;
  readonly message: string;
  readonly severity: Severity;
}

export function describeProblems(problems: readonly Problem[]): string {
  const lines = problems
    .toSorted(
      (left, right) => left.file.localeCompare(right.file) || left.line - right.line || left.column - right.column,
    )
    .map(
      ({ file, line, column, path, message }) =>
        `${file}:${line}:${column}: ${path.length > 0 ? `${path.join('.')}: ` : ''}${message}`,
    );
  return hidePasswords([...new Set(lines)].join('\n'));
}

export class ConfigError extends FatalError {
  constructor(readonly problems: readonly Problem[]) {
    super(describeProblems(problems));
  }
}
