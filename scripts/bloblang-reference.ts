/** Renders docs/reference/bloblang.md from the tables that define the functions and methods. */
import { jsonText } from '../internal/core/message/json-write.ts';
import { functionFamilies } from '../internal/languages/bloblang/functions/index.ts';
import { methodFamilies } from '../internal/languages/bloblang/methods/index.ts';
import type {
  Example,
  Family,
  FunctionDefinition,
  MethodDefinition,
  Parameter,
} from '../internal/languages/bloblang/table.ts';

type Definition = FunctionDefinition | MethodDefinition;

export function bloblangReference(): string {
  const functions = sections(functionFamilies);
  const methods = sections(methodFamilies);
  const blocks = [
    '# Bloblang functions and methods',
    'The language itself is in [the guide](../bloblang.md). This page is generated, and the tests run each of its examples.',
    'Functions:',
    contents(functions),
    'Methods:',
    contents(methods),
    ...[...functions].flatMap(([title, entries]) => [`## Functions: ${title}`, ...entries.flatMap(entry)]),
    ...[...methods].flatMap(([title, entries]) => [`## Methods: ${title}`, ...entries.flatMap(entry)]),
  ];
  return `${blocks.join('\n\n')}\n`;
}

function sections(families: readonly Family<Definition>[]): Map<string, Definition[]> {
  const byTitle = new Map<string, Definition[]>();
  for (const { title, entries } of families) byTitle.set(title, [...(byTitle.get(title) ?? []), ...entries]);
  return byTitle;
}

function contents(byTitle: Map<string, Definition[]>): string {
  const link = ({ name }: Definition): string => `[\`${name}\`](#${name})`;
  return [...byTitle].map(([title, entries]) => `- ${title}: ${entries.map(link).join(', ')}`).join('\n');
}

function entry({ name, summary, params = [], variadic, deprecatedNames, replacedBy, examples }: Definition): string[] {
  const sentences = [summary];
  if (replacedBy !== undefined) sentences.push(`Deprecated: use ${replacedBy}.`);
  if (deprecatedNames) sentences.push(`Older name: ${deprecatedNames.map((older) => `\`${older}\``).join(', ')}.`);
  const parameters = params.map((one) => (variadic ? `- Any number of ${one.name}: ${one.about}` : parameter(one)));
  return [`### \`${name}\``, sentences.join(' '), parameters.join('\n'), ...examples.map(example)].filter(Boolean);
}

function parameter({ name, kind, about, required, fallback }: Parameter): string {
  const notes = [kind === 'query' ? kind : kind.name];
  if (fallback !== undefined) notes.push(`default \`${jsonText(fallback)}\``);
  else if (!required) notes.push('optional');
  return `- \`${name}\` (${notes.join(', ')}): ${about}`;
}

function example([mapping, input, output]: Example): string {
  const comment = (label: string, text: string | undefined): string[] =>
    text === undefined ? [] : text.split('\n').map((line, nth) => `# ${nth === 0 ? label : '    '} ${line}`.trimEnd());
  return ['```coffee', mapping, ...comment('In: ', input), ...comment('Out:', output), '```'].join('\n');
}
