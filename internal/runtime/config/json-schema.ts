/** The config format as JSON Schema. `create`, `echo` and the reference pages read fields and defaults from it too. */
import { z } from 'zod';
import type { Catalogs, Definition, Kind } from '../../core/component/define.ts';
import { slotOf } from '../../core/component/fields.ts';
import { configSchema } from './schema.ts';

export interface Described {
  $ref?: string;
  type?: string | string[];
  description?: string;
  default?: unknown;
  enum?: unknown[];
  anyOf?: Described[];
  properties?: Record<string, Described>;
  required?: string[];
  items?: Described;
  additionalProperties?: Described | boolean;
  /** A kind of component or, for text that is not plain, `mapping`, `interpolation` or `secret`. */
  holds?: string;
  /** A field of Bento's that is accepted only at its default. */
  unsupported?: boolean;
  [keyword: string]: unknown;
}

const REFERENCE = '#/definitions/';

/** The kind of component that a field holds, if it holds one. */
export function kindIn({ holds, type }: Described): Kind | undefined {
  return type === 'string' ? undefined : (holds as Kind | undefined);
}

export function describeSchema(schema: z.ZodType): Described {
  const { $schema: _, ...described } = z.toJSONSchema(schema, {
    target: 'draft-7',
    io: 'input',
    unrepresentable: 'any',
    override({ zodSchema, jsonSchema }) {
      const slot = slotOf(zodSchema);
      if (slot === undefined) return;
      const isText = ['mapping', 'optional mapping', 'interpolation', 'secret'].includes(slot);
      Object.assign(jsonSchema, isText ? { type: 'string', holds: slot.replace('optional ', '') } : { holds: slot });
    },
  });
  return described as Described;
}

export async function definitionsOf(catalogs: Catalogs, kind: Kind): Promise<Definition[]> {
  const names = Object.keys(catalogs[kind]).sort();
  return Promise.all(names.map(async (name) => (await catalogs[kind][name]!()).default));
}

/** For editors. It allows what the loader allows: `${VARIABLES}` anywhere, and numbers where text is wanted. */
export async function editorSchema(catalogs: Catalogs): Promise<Described> {
  const definitions: Record<string, Described> = { variable: { type: 'string', pattern: '\\$\\{' } };
  for (const kind of Object.keys(catalogs) as Kind[]) {
    const all = await definitionsOf(catalogs, kind);
    const properties: Record<string, Described> = {
      label: { type: 'string' },
      type: { enum: all.map(({ name }) => name) },
    };
    if (kind === 'input' || kind === 'output')
      properties.processors = { type: 'array', items: { $ref: `${REFERENCE}processor` } };
    for (const { name, summary, config } of all)
      properties[name] = forEditor({ ...describeSchema(config), description: summary });
    definitions[kind] = { type: 'object', properties, additionalProperties: false };
  }
  const root = forEditor(describeSchema(configSchema));
  return { $schema: 'http://json-schema.org/draft-07/schema#', title: 'Tiffin config', ...root, definitions };
}

function forEditor(field: Described): Described {
  const { holds: _, unsupported, description, default: fallback, ...rule } = field;
  if (unsupported) return { description: "A Bento field that Tiffin accepts only at Bento's default." };
  if (rule.properties)
    rule.properties = Object.fromEntries(
      Object.entries(rule.properties).map(([name, inner]) => [name, forEditor(inner)]),
    );
  if (rule.items) rule.items = forEditor(rule.items);
  if (rule.anyOf) rule.anyOf = rule.anyOf.map(forEditor);
  if (typeof rule.additionalProperties === 'object') rule.additionalProperties = forEditor(rule.additionalProperties);

  const notes = { description, default: fallback };
  if (kindIn(field)) return { ...notes, allOf: [{ $ref: REFERENCE + kindIn(field) }] };
  if (rule.type === 'object') return { ...notes, ...rule, type: rule.required?.length ? 'object' : ['object', 'null'] };
  if (rule.type === 'string' && !rule.enum && !rule.pattern)
    return { ...notes, ...rule, type: ['string', 'number', 'boolean'] };
  return rule.type === undefined || rule.type === 'array'
    ? { ...notes, ...rule }
    : { ...notes, anyOf: [rule, { $ref: `${REFERENCE}variable` }] };
}
