/** The commands that print what Tiffin knows: `list`, `create` and `echo`. */
import { Document, visit } from 'yaml';
import { FatalError } from '../core/base/errors.ts';
import { suggestion } from '../core/base/nearest.ts';
import { HIDDEN, hideSecrets } from '../core/base/secrets.ts';
import type { Catalogs, Kind } from '../core/component/define.ts';
import { functionFamilies } from '../languages/bloblang/functions/index.ts';
import { methodFamilies } from '../languages/bloblang/methods/index.ts';
import { describeSchema, editorSchema, kindIn } from '../runtime/config/json-schema.ts';
import { configSchema } from '../runtime/config/schema.ts';
import { Missing, withDefaults } from '../runtime/config/with-defaults.ts';
import { readConfig, type Setup } from './options.ts';

export async function list(wanted: readonly string[], format: string, { vocabulary }: Setup): Promise<number> {
  const { catalogs, functions = [], methods = [] } = vocabulary;
  if (format === 'jsonschema') {
    console.log(JSON.stringify(await editorSchema(catalogs)));
    return 0;
  }
  const namesOf = (entries: readonly { name: string }[]): string[] => entries.map(({ name }) => name);
  const groups = new Map([
    ...Object.entries(catalogs).map(([kind, catalog]) => [`${kind.replace('_', '-')}s`, Object.keys(catalog)] as const),
    ['bloblang-functions', namesOf([...functionFamilies.flatMap(({ entries }) => entries), ...functions])],
    ['bloblang-methods', namesOf([...methodFamilies.flatMap(({ entries }) => entries), ...methods])],
  ]);
  const shown = (wanted.length > 0 ? wanted : [...groups.keys()]).map((group) => {
    const names = groups.get(group) ?? groups.get(`${group}s`);
    if (names === undefined) throw new FatalError(`there is no list of "${group}"${suggestion(group, groups.keys())}`);
    return [group, names.toSorted()] as const;
  });
  const asText = ([group, names]: (typeof shown)[number]): string =>
    `${group}:\n${names.map((name) => `  - ${name}`).join('\n')}`;
  console.log(format === 'json' ? JSON.stringify(Object.fromEntries(shown)) : shown.map(asText).join('\n\n'));
  return 0;
}

/** `expression` is `inputs/processors/outputs`, each a list with commas. */
export async function create(
  expression: string,
  isSmall: boolean,
  { vocabulary: { catalogs } }: Setup,
): Promise<number> {
  const parts = expression.split('/');
  if (parts.length > 3) throw new FatalError('expected inputs/processors/outputs, such as csv_tail/mapping/sql_insert');
  const [inputs, processors, outputs] = (['input', 'processor', 'output'] as const).map((kind, at) =>
    components(kind, parts[at] ?? '', catalogs),
  );
  const data = {
    input: inputs!.length > 1 ? { broker: { inputs } } : inputs![0],
    pipeline: { processors },
    output: outputs!.length > 1 ? { broker: { outputs } } : outputs![0],
  };
  const whole = (await withDefaults(describeSchema(configSchema), data, catalogs)) as Record<string, unknown>;
  print(isSmall ? { input: whole.input, buffer: whole.buffer, pipeline: whole.pipeline, output: whole.output } : whole);
  return 0;
}

export async function echo(path: string | undefined, setup: Setup): Promise<number> {
  const { data, secrets } = (await readConfig(path, setup)).files[0]!;
  print(await withDefaults(describeSchema(configSchema), data, setup.vocabulary.catalogs), secrets);
  return 0;
}

function components(kind: Kind, names: string, catalogs: Catalogs): object[] {
  const known = Object.keys(catalogs[kind]);
  return names
    .split(',')
    .map((name) => name.trim())
    .filter((name) => name !== '')
    .map((name) => {
      if (!known.includes(name)) throw new FatalError(`unknown ${kind} "${name}"${suggestion(name, known)}`);
      return { [name]: name === 'processors' ? [] : undefined };
    });
}

function print(data: unknown, secrets: readonly string[] = []): void {
  const required = '\0required';
  const blank = ({ field }: Missing): unknown => [
    required,
    field.type === 'array' ? [] : kindIn(field) ? {} : (field.enum?.[0] ?? ''),
  ];
  const document = new Document(data, (_, value: unknown) => (value instanceof Missing ? blank(value) : value), {
    aliasDuplicateObjects: false,
  });
  visit(document, {
    Scalar(_, node) {
      const text = String(node.value);
      if (secrets.some((secret) => secret !== '' && text.includes(secret)))
        node.value = secrets.includes(text) ? HIDDEN : hideSecrets(text, secrets);
    },
    Seq: (_, node) =>
      node.get(0) === required ? Object.assign(node.get(1, true)!, { comment: ' required', flow: true }) : undefined,
  });
  process.stdout.write(document.toString({ lineWidth: 0 }));
}
