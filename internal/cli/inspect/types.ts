/** Guesses each column's type by trying the readers that a declared type would use. */
import { Refusal } from '../../core/base/errors.ts';
import { cellReader, type ColumnSpec, type Spelling } from '../../formats/csv/columns.ts';
import { namesTime } from '../../formats/csv/finding/sample.ts';
import { kindOf } from '../../formats/csv/kinds.ts';
import { proposedFormats } from './time-formats.ts';

export interface Guess extends ColumnSpec {
  readonly name: string;
  /** Why it is left as text, though it seems to hold more. */
  readonly doubt?: string;
  /** Whether its times say nothing of their zone. */
  readonly isLocal?: boolean;
}

export interface Guesses extends Spelling {
  readonly columns: readonly Guess[];
}

/** `columns` has the cells of each name. As when reading, `1.234` is in doubt only among semicolons. */
export function guessTypes(columns: ReadonlyMap<string, readonly string[]>, delimiter: string): Guesses {
  const split = [...columns].map(([name, cells]) => {
    const distinct = [...new Set(cells)].filter((cell) => cell !== '');
    const marks = new Set(distinct.filter((cell) => !/\d/.test(cell) && kindOf(cell) === 'mark'));
    return { name, marks, values: distinct.filter((cell) => !marks.has(cell)) };
  });
  const proves = (decimal: '.' | ',', other: '.' | ','): boolean =>
    split.some(
      ({ values }) =>
        values.length > 0 && reads({ type: 'number' }, values, decimal) && !reads({ type: 'number' }, values, other),
    );
  const decimal = proves('.', ',') ? '.' : proves(',', '.') ? ',' : undefined;
  const guesses = split.map(({ name, values }): Guess => ({
    name,
    ...guess(name, values, decimal, delimiter === ';'),
  }));
  const nulls = split.flatMap(({ marks }, index) => (guesses[index]!.type === 'text' ? [] : [...marks]));
  return { columns: guesses, decimal, nullValues: [...new Set(nulls)] };
}

function guess(
  name: string,
  values: readonly string[],
  decimal: Spelling['decimal'],
  doubtsPoint: boolean,
): Omit<Guess, 'name'> {
  const [first] = values;
  if (first === undefined) return { type: 'text' };
  const isLocal = !/(?:Z|UTC|GMT|:\d\d(?:\.\d+)? ?[-+]\d\d:?\d*)$/.test(first);
  if (reads({ type: 'timestamp' }, values)) return { type: 'timestamp', isLocal };
  const isCount = kindOf(first) === 'number';
  const proposed = isCount && !(namesTime(name) || /sec/i.test(name)) ? [] : proposedFormats(first);
  const [format, ...others] = proposed.filter((each) => reads({ type: 'timestamp', format: each }, values));
  if (format !== undefined && others.length === 0)
    return { type: 'timestamp', format, isLocal: isLocal && !format.startsWith('unix') };
  if (format !== undefined) {
    const parts = others.some((other) => /^(?:EEE\W+)?MM/.test(other)) ? 'day and month' : 'day and year';
    return {
      type: 'text',
      doubt: `${parts} cannot be told apart: it is a timestamp in ${[format, ...others].join(' or ')}`,
    };
  }
  if (values.some((cell) => /^[-+]?0\d/.test(cell))) return { type: 'text' };
  const marked = values.find((cell) => cell.includes(',') || (doubtsPoint && cell.includes('.')));
  if (decimal === undefined && marked && reads({ type: 'number' }, values, '.')) {
    return {
      type: 'text',
      doubt: `${marked} could have a decimal mark or a thousands mark: it is a number, once decimal is set`,
    };
  }
  if (values.every((cell) => /^[-+]?\d+$/.test(cell)))
    return { type: reads({ type: 'integer' }, values) ? 'integer' : 'text' };
  if (reads({ type: 'number' }, values, decimal)) return { type: 'number' };
  return { type: values.every((cell) => cell.length > 1) && reads({ type: 'boolean' }, values) ? 'boolean' : 'text' };
}

function reads(spec: ColumnSpec, values: readonly string[], decimal?: '.' | ','): boolean {
  try {
    values.forEach(cellReader(spec, { decimal, nullValues: [] }, { doubtsPoint: false }));
    return true;
  } catch (error) {
    if (error instanceof Refusal) return false;
    throw error;
  }
}
