/** What a cell looks like. Kinds are evidence of where a table is, and never change a value. */

/** A `mark` stands in for a reading, as `NaN` and `OVER` do. A `quantity` is a number with a unit or a currency. */
export type Kind = 'empty' | 'mark' | 'number' | 'quantity' | 'time' | 'word' | 'phrase';

/** No value is longer, and this bounds what a pattern can cost. */
const LONGEST_VALUE = 64;

/** Near enough to `\p{L}`, which takes milliseconds to compile. */
const LETTER = String.raw`[A-Za-z\u00c0-\u1fff\u3040-\ud7ff]`;
const NUMERAL = String.raw`[-+−]?(?:(?:\d+|\d{1,3}(?:[.,'’ \u00a0\u202f]\d{3})+)(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?`;
const MEASURE = String.raw`[kMGhcdmµμun]?(?:Pa|bar|Wh?|VA[rh]?|var|Hz|Ah?|V|g|m[²³23]?|[lL]|s|N|J|S|[Oo]hm|Ω|mol)`;
const NAMED_UNIT = String.raw`(?:[°º℃]|[Dd]eg\.? ?)[CFK]?|[CFK%‰$€£¥]|% ?[Rr][Hh]|pp[mbt]|rpm|RPM|psi|dB[Am]?|min|h|lux|mmHg`;
const UNIT_WORD = String.raw`[Vv]olts?|[Aa]mps?|[Ww]atts?|[Ss]ec(?:ond)?s?|[Mm]inutes|[Dd]egrees?|[Pp]ercent|[Cc]ounts|[Cc]elsius`;
const UNIT = String.raw`(?:${MEASURE}|${NAMED_UNIT}|${UNIT_WORD})(?:/[\w²³^]{1,5})*`;

const DATE = [
  String.raw`\d{4}[-/.年]\d\d?[-/.月]\d\d?日?(?!\.\d)`,
  String.raw`\d\d?[-/.] ?\d\d?[-/.] ?\d\d(?:\d\d)?(?!\.?\d)`,
  String.raw`\d{1,4}[-/. ]+${LETTER}{3,9}\.?[-/., ]+\d{2,4}`,
  String.raw`(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.? +\d\d?`,
  String.raw`\d{8}(?=[T _:]\d\d)`,
  String.raw`(?:19|20)\d\d-[01]\d(?!\d)`,
  String.raw`\d\d?/\d\d?(?= +\d\d?:)`,
].join('|');
const WEEKDAY = String.raw`(?:${LETTER}{2,3}|[A-Z][a-z]+day)[,.]? `;
const CLOCK = String.raw`\d{1,4}:\d\d?(?::\d\d?(?:[.,:]\d+)?|\.\d+)?(?: ?[AaPp]\.?[Mm]\.?)?`;
const PACKED_CLOCK = String.raw`\d\d(?:[-.h]?\d\d){0,2}(?:\.\d+)?`;
const ZONE = String.raw`(?: ?(?:[A-Z]{1,5}|[-+]\d\d?(?::?\d\d)?)){0,2}`;
const DAY = String.raw`(?:${WEEKDAY})?(?:${DATE})(?:,? \d{4})?`;
const DAY_AND_CLOCK = String.raw`${DAY}(?:(?:[-T_:/ ]|,? {1,2})(?:${CLOCK}|${PACKED_CLOCK})${ZONE}(?: \d{4})?)?`;

const ANY_LETTER = new RegExp(LETTER);
const NUMBER = new RegExp(`^(?:${NUMERAL}|0x[\\dA-Fa-f]+)$`);
const QUANTITY = new RegExp(`^(?:-?[<>≤≥$€£¥] ?${NUMERAL}|\\([$€£¥]?${NUMERAL}\\)|${NUMERAL} ?${UNIT})$`);
const TIME = new RegExp(
  `^(?:(?:${DAY_AND_CLOCK}|${CLOCK}${ZONE}(?: ${DAY})?)(?: ?[-/] ?(?:${DAY_AND_CLOCK}|${CLOCK}))?)$`,
);
const MARK =
  /^(?:[-–—+*?._#]+|[-+]? ?(?:nan|inf(?:inity)?|(?:over|under)(?:flow|load| ?range)?|ovf|ol)|#?n[/.]?a\.?|#\S+[!?]|null|none|nil|err|no ?data|missing|invalid)$/i;
const PHRASE = /\s\S+\s|:(?:\s|$)|^(?:#|\/\/) |^[-=*]{3}/;
const UNIT_ALONE = new RegExp(String.raw`^(?:\[.*\]|\(.*\)|${UNIT})$`);

export function kindOf(cell: string): Kind {
  if (cell === '') return 'empty';
  // A tab in front keeps a spreadsheet from reformatting a cell.
  if (cell.charCodeAt(0) === 0x09) return kindOf(cell.trimStart());
  if (cell.length > LONGEST_VALUE) return cell.includes(' ') ? 'phrase' : 'word';
  if (NUMBER.test(cell)) return 'number';
  if (TIME.test(cell)) return 'time';
  if (MARK.test(cell)) return 'mark';
  if (QUANTITY.test(cell)) return 'quantity';
  return PHRASE.test(cell) ? 'phrase' : 'word';
}

export function isValue(kind: Kind | undefined): boolean {
  return kind === 'number' || kind === 'time' || kind === 'quantity';
}

export function isText(kind: Kind | undefined): boolean {
  return kind === 'word' || kind === 'phrase';
}

/** Whether a word where a number belongs reads as the state of a sensor, rather than as a name. */
export function isStatus(cell: string): boolean {
  return /^(?:[A-Z _-]+|on|off(?:line)?|ok|bad|error|fail(?:ed)?|fault|open|unknown|pending)$/.test(cell);
}

export function hasLetter(cell: string): boolean {
  return ANY_LETTER.test(cell);
}

export function isUnit(cell: string): boolean {
  return cell.length <= LONGEST_VALUE && UNIT_ALONE.test(cell);
}

/** A record's cells, with the kind of each. */
export interface Shape {
  readonly cells: readonly string[];
  readonly kinds: readonly Kind[];
}

export function hasValues({ kinds }: Pick<Shape, 'kinds'>): boolean {
  return kinds.some(isValue);
}

/** The kind of each column: that of most of its cells, leaving out marks. A column of text is `phrase` if any is one. */
export function columnKinds(rows: readonly Shape[], width: number): Kind[] {
  return Array.from({ length: width }, (_, column) => {
    const counts = { empty: 0, mark: 0, number: 0, quantity: 0, time: 0, word: 0, phrase: 0 };
    for (const { kinds } of rows) counts[kinds[column] ?? 'empty']++;
    const { number, quantity, time, word, phrase } = counts;
    if (number + quantity + time > word + phrase) {
      return time > number + quantity ? 'time' : quantity > number ? 'quantity' : 'number';
    }
    return phrase > 0 ? 'phrase' : word > 0 ? 'word' : 'empty';
  });
}

const KINDS: readonly Kind[] = ['empty', 'mark', 'number', 'quantity', 'time', 'word', 'phrase'];

/** Kinds are stored as their first letters. */
export function spellKinds(kinds: readonly Kind[]): string {
  return kinds.map((kind) => kind[0]).join('');
}

export function readKinds(letters: string): Kind[] {
  return Array.from(letters, (letter) => KINDS.find((kind) => kind[0] === letter) ?? 'empty');
}
