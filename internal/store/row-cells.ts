/** Neighbouring rows of a table that nothing has changed, kept as the text that they were read from. */
import { Refusal } from '../core/base/errors.ts';
import type { Columns } from '../core/message/columns.ts';
import type { Identity } from '../core/message/identity.ts';
import { jsonText } from '../core/message/json-write.ts';
import { Message, type Batch, type Metadata, type SourceText } from '../core/message/message.ts';
import type { Value, ValueObject } from '../core/message/value.ts';
import { Timestamp } from '../core/time/timestamp.ts';
import { CsvParser } from '../formats/csv/parser.ts';
import { FollowedPlaces } from '../formats/csv/records.ts';
import { RowMaker, sourceText, type Recipe } from '../formats/csv/row-recipe.ts';

/** A recipe that gives each timestamp as its text, as it is behind a buffer. */
type StoredRecipe = Recipe & { readonly timesAsText?: true };

/** `recipe` is JSON, or null for that of the rows before. `steps` lead from each row's place to the next one's. */
export type RowsCell = [recipe: string | null, text: string, steps: number[] | null];

const texts = new WeakMap<ValueObject, string>();
const asTextRecipes = new WeakMap<ValueObject, StoredRecipe>();
/** A stream has few recipes, and compiling one costs as much as hundreds of rows. */
const makers = new Map<string, RowMaker>();
const REMEMBERED_MAKERS = 64;

/** Where the rows that can be kept as one text with `messages[first]` end. */
export function endOfRows(messages: Batch, first: number): number {
  const { source, row, metadata, identity } = messages[first]!;
  let end = first + 1;
  for (; end < messages.length; end++) {
    const next = messages[end]!;
    const isAdjacent =
      next.source === source &&
      next.row === row + end - first &&
      source!.starts[next.row] === source!.ends[next.row - 1];
    if (!isAdjacent || next.identity.origin !== identity.origin || !(source!.places || next.metadata === metadata))
      break;
  }
  return end;
}

export function flattenRows(rows: Batch, recipe: ValueObject, before: ValueObject | undefined): RowsCell {
  const { source, row, identity } = rows[0]!;
  if (!texts.has(recipe)) texts.set(recipe, jsonText(recipe));
  const step = ({ identity: next }: Message, index: number): number =>
    (next.place as number) - (rows[index]!.identity.place as number);
  const steps = identity.origin.name === undefined ? null : rows.slice(1).map(step);
  const text = source!.text.slice(source!.starts[row], source!.ends[row + rows.length - 1]);
  return [recipe === before ? null : texts.get(recipe)!, text, steps];
}

/** The recipe of these rows once they have been JSON. */
export function storedRecipe({ recipe }: SourceText): ValueObject {
  const given = recipe as StoredRecipe;
  if (given.timesAsText || timeKeys(given).length === 0) return given;
  if (!asTextRecipes.has(given)) asTextRecipes.set(given, { ...given, timesAsText: true });
  return asTextRecipes.get(given)!;
}

/** Makes a row, whose source is `source`, into what it is once it has been JSON. */
export function asJsonRow(source: SourceText): (row: Message, identity: Identity) => Message {
  const recipe = storedRecipe(source);
  const stored = recipe === source.recipe ? source : { ...source, recipe };
  const keys = recipe === source.recipe ? [] : timeKeys(recipe as Recipe);
  return (message, identity) =>
    stored === source && identity === message.identity
      ? message
      : Message.ofRow(
          withTimesAsText(message.value, keys),
          source.places ? undefined : message.metadata,
          identity,
          stored,
          message.row,
        );
}

/** Adds the rows to `messages`. `metadata` is the first one's, and `identify` is told how far each is from the first. */
export function reviveRows(
  [recipeText, text, steps]: [string, RowsCell[1], RowsCell[2]],
  metadata: Metadata,
  identify: (distance: number | undefined) => Identity,
  messages: Message[],
): void {
  const maker = makerFor(recipeText);
  const recipe: StoredRecipe = maker.recipe;
  const keys = recipe.timesAsText ? timeKeys(recipe) : [];
  const source = sourceText(recipe, text);
  const parser = new CsvParser(text, recipe);
  const { path, row_id: firstId } = metadata as { path: string; row_id?: string };
  const [, prefix, firstPlace] = /^(.*-)(\d+)$/.exec(firstId ?? '') ?? [];
  const offset = Number(firstPlace);
  const places = firstId === undefined ? undefined : (source.places = new FollowedPlaces(path, prefix!));
  let line = metadata['line'] as number | null;
  for (let row = 0, distance = 0; !parser.done; distance += steps?.[row++] ?? 0) {
    parser.read();
    const value = maker.row(parser.cells, parser.width);
    if (value instanceof Refusal) throw value;
    places?.add(line, offset + distance);
    source.ends.push(parser.next);
    const place = source.starts.push(parser.start) - 1;
    messages.push(
      Message.ofRow(
        withTimesAsText(value, keys),
        places ? undefined : metadata,
        identify(steps ? distance : undefined),
        source,
        place,
      ),
    );
    if (line !== null) line += parser.lines;
  }
}

export function columnsOfRows(recipe: string): Columns | undefined {
  return makerFor(recipe).columns;
}

function makerFor(text: string): RowMaker {
  if (makers.size >= REMEMBERED_MAKERS && !makers.has(text)) makers.clear();
  if (!makers.has(text)) makers.set(text, new RowMaker(JSON.parse(text) as Recipe));
  return makers.get(text)!;
}

function timeKeys({ typed, names }: Recipe): string[] {
  return typed.filter(({ type }) => type === 'timestamp').map(({ index }) => names![index]!);
}

function withTimesAsText(row: Value, keys: readonly string[]): Value {
  if (keys.length === 0) return row;
  const copy: Record<string, Value> = { ...(row as ValueObject) };
  for (const key of keys) if (copy[key] instanceof Timestamp) copy[key] = copy[key].toString();
  return copy;
}
