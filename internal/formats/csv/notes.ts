/** A note is a line among a table's rows that is no row: its units, a footer, a total. */
import { hasValues, isText, isUnit, isValue, type Kind, type Shape } from './kinds.ts';

const TOTAL = /^(?:(?:grand |sub-?)?totals?|sum|summe|gesamt(?:summe)?|totaal|totale|somme|合計|合计|итого):?$/i;
/** Among words these could be a row's name, as `Max` is. */
const STATISTIC =
  /^(?:min(?:imum)?|max(?:imum)?|avg|ave(?:rage)?|mean|median|std\.? ?dev\w*|count|mittel\w*|moyenne)\.?:?$|:$/i;

export function isTotalLabel(cell: string): boolean {
  return TOTAL.test(cell);
}

/** The cells that have text where their column has values. */
export function strangersIn({ cells, kinds }: Shape, columns: readonly Kind[]): string[] {
  return cells.filter((_, index) => isText(kinds[index]) && isValue(columns[index]));
}

/** One odd word where a number belongs is a reading such as `OFFLINE`, so that alone makes no note. */
export function isNote(record: Shape, columns: readonly Kind[]): boolean {
  const { cells, kinds } = record;
  const first = kinds.findIndex((kind) => kind !== 'empty');
  if (first < 0) return false;
  const isKeyed = isValue(columns[0]);
  const isLabelled = isText(kinds[first]) && (first === 0 || isKeyed);
  if (isLabelled && first === 0 && columns[0] === 'time') return true;
  const strangers = strangersIn(record, columns);
  const isOnlyText = kinds.filter(isText).length === 1;

  if (hasValues(record)) {
    if (isValue(kinds[0])) return false;
    if (strangers.filter(isUnit).length > 1) return true;
    if (!isLabelled || columns[0] === 'phrase') return false;
    const label = cells[first]!;
    if (!isKeyed) return isOnlyText && TOTAL.test(label);
    return TOTAL.test(label) || STATISTIC.test(label) || (first === 0 && kinds[0] === 'phrase');
  }
  if (isLabelled && kinds.every((kind, index) => index === first || kind === 'empty')) {
    if (first === 0 && isKeyed && columns.length > 1) return true;
    if (kinds[first] === 'phrase' && columns[first] !== 'phrase' && (isKeyed || columns.length > 1)) return true;
  }
  if (cells.every((cell) => /^[-=]*$/.test(cell))) {
    // Among numbers alone, short dashes are readings that are missing.
    return (
      columns.some(isValue) && (columns.some((kind) => kind !== 'number') || cells.some(({ length }) => length > 3))
    );
  }
  // After a name, one letter is more likely a grade or a flag.
  const isNamed = !isKeyed && isText(kinds[0]);
  return new Set(strangers).size > 1 || strangers.some((cell) => isUnit(cell) && !(isNamed && /^[A-Z]$/.test(cell)));
}
