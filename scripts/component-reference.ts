/** Renders the reference pages of the config and its components from their schemas. */
import { BUILT_IN } from '../internal/catalog.ts';
import type { Definition, Kind } from '../internal/core/component/define.ts';
import { bentoComponents } from '../internal/runtime/config/bento-components.ts';
import { definitionsOf, describeSchema, kindIn, type Described } from '../internal/runtime/config/json-schema.ts';
import { configSchema } from '../internal/runtime/config/schema.ts';

const GENERATED = 'This page is generated from the schemas.';

const code = (text: string): string => `\`${text}\``;
const titleOf = (kind: Kind): string => `${kind[0]!.toUpperCase()}${kind.slice(1).replace('_', ' ')}s`;
const fileOf = (kind: Kind): string => `${kind.replace('_', '-')}s.md`;
const page = (...blocks: (string | undefined)[]): string => `${blocks.filter(Boolean).join('\n\n')}\n`;

export async function componentPages(): Promise<Map<string, string>> {
  const pages = new Map([['config.md', page('# The config', GENERATED, ...fieldTable(describeSchema(configSchema)))]]);
  const support = ['| Kind | As in Bento | Only in Tiffin | Only in Bento |', '| --- | --- | --- | --- |'];
  for (const kind of Object.keys(BUILT_IN.catalogs) as Kind[]) {
    const definitions = await definitionsOf(BUILT_IN.catalogs, kind);
    const ours = definitions.map(({ name }) => name);
    const theirs = bentoComponents(kind);
    const links = (names: string[], file = ''): string =>
      names.map((name) => `[${code(name)}](${file}#${name})`).join(', ');
    pages.set(fileOf(kind), page(`# ${titleOf(kind)}`, GENERATED, links(ours), ...definitions.flatMap(entry)));
    const both = links(
      ours.filter((name) => theirs.includes(name)),
      fileOf(kind),
    );
    const added = links(
      ours.filter((name) => !theirs.includes(name)),
      fileOf(kind),
    );
    support.push(
      `| ${titleOf(kind)} | ${both} | ${added} | ${theirs.filter((name) => !ours.includes(name)).join(', ')} |`,
    );
  }
  const note = "Each component's entry names any of Bento's fields that it lacks.";
  return pages.set(
    'bento-support.md',
    page("# Bento's components in Tiffin", `${GENERATED} ${note}`, support.join('\n')),
  );
}

function entry({ name, summary, details, config }: Definition): (string | undefined)[] {
  const schema = describeSchema(config);
  const shape = schema.properties ? undefined : `Its value: ${typeOf(schema)}.`;
  return [`## ${code(name)}`, summary, details, shape, ...fieldTable(schema)];
}

function fieldTable(schema: Described): string[] {
  const fields = [...fieldsOf(schema, '')];
  const lacking = fields.filter(({ field }) => field.unsupported).map(({ path }) => code(path));
  const rows = fields
    .filter(({ field }) => !field.unsupported)
    .map(({ path, field, isRequired }) => {
      const fallback = field.default === undefined || field.properties ? '' : code(JSON.stringify(field.default));
      const cells = [code(path), typeOf(field), isRequired ? 'required' : fallback, field.description ?? ''];
      return `| ${cells.map((cell) => cell.replaceAll('|', '\\|').replaceAll('\n', ' ')).join(' | ')} |`;
    });
  return [
    rows.length === 0 ? '' : ['| Field | Type | Default | Meaning |', '| --- | --- | --- | --- |', ...rows].join('\n'),
    lacking.length === 0 ? '' : `Accepted only at Bento's default: ${lacking.join(', ')}.`,
  ];
}

function* fieldsOf(
  schema: Described,
  prefix: string,
): Generator<{ path: string; field: Described; isRequired: boolean }> {
  if (schema.items) yield* fieldsOf(schema.items, `${prefix}[]`);
  if (typeof schema.additionalProperties === 'object') yield* fieldsOf(schema.additionalProperties, `${prefix}.NAME`);
  for (const option of schema.anyOf ?? []) yield* fieldsOf(option, prefix);
  for (const [name, field] of Object.entries(schema.properties ?? {})) {
    const path = prefix === '' ? name : `${prefix}.${name}`;
    yield { path, field, isRequired: schema.required?.includes(name) ?? false };
    if (!field.unsupported) yield* fieldsOf(field, path);
  }
}

const WORDS: Readonly<Record<string, string>> = {
  string: 'text',
  interpolation: 'text with `${! … }`',
  mapping: 'Bloblang',
};

function typeOf(field: Described): string {
  const kind = kindIn(field);
  if (kind) return `[${kind.replace('_', ' ')}](${fileOf(kind)})`;
  if (field.enum ?? 'const' in field)
    return (field.enum ?? [field.const]).map((value) => code(String(value))).join(', ');
  if (field.anyOf) return field.anyOf.map(typeOf).join(' or ');
  if (field.items) return `list of ${typeOf(field.items)}`;
  const type = field.holds ?? String(field.type ?? 'anything');
  return WORDS[type] ?? type;
}
