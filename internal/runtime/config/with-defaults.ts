import { HIDDEN, hidePasswords } from '../../core/base/secrets.ts';
import type { Catalogs, Kind } from '../../core/component/define.ts';
import { isRecord } from '../../core/component/fields.ts';
import { DEFAULT_COMPONENT } from './checker.ts';
import { describeSchema, kindIn, type Described } from './json-schema.ts';

/** Stands for a field that must be given and was not. */
export class Missing {
  constructor(readonly field: Described) {}
}

/** Keys that users choose, such as the names of headers, whose values are secret. */
const SECRET_KEY = /auth|token|secret|passw|cookie|key/i;

/** A template cannot mark a field as secret, so its name must tell. */
const SECRET_FIELD = /(password|secret|token|api_?key)$/i;

/** A config's data with every default filled in, and every secret hidden. */
export async function withDefaults(schema: Described, given: unknown, catalogs: Catalogs): Promise<unknown> {
  const data = given ?? schema.default ?? (schema.properties && {});
  const kind = kindIn(schema);
  if (data === undefined) return new Missing(schema);
  if (kind !== undefined && isRecord(data)) return componentWithDefaults(kind, data, catalogs);
  if (schema.holds === 'secret') return data === '' ? data : HIDDEN;
  if (typeof data === 'string') return hidePasswords(data);
  if (Array.isArray(data))
    return Promise.all(data.map((item) => withDefaults(schema.items ?? {}, item ?? undefined, catalogs)));
  if (!isRecord(data)) return data;

  const { properties, required = [], additionalProperties } = schema;
  const fields: [string, unknown][] = [];
  for (const name of new Set([...Object.keys(properties ?? {}), ...Object.keys(data)])) {
    const chosen = {
      ...(isRecord(additionalProperties) ? additionalProperties : {}),
      ...(SECRET_KEY.test(name) && { holds: 'secret' }),
    };
    const field = properties?.[name] ?? chosen;
    const value = data[name] ?? undefined;
    if (field.unsupported || (value === undefined && field.default === undefined && !required.includes(name))) continue;
    const isSecret = field.type === 'string' && SECRET_FIELD.test(name);
    fields.push([name, await withDefaults(isSecret ? { ...field, holds: 'secret' } : field, value, catalogs)]);
  }
  return Object.fromEntries(fields);
}

async function componentWithDefaults(
  kind: Kind,
  { label, type, processors, ...rest }: Record<string, unknown>,
  catalogs: Catalogs,
): Promise<unknown> {
  const name =
    typeof type === 'string'
      ? type
      : (Object.keys(rest).find((key) => key in catalogs[kind]) ?? DEFAULT_COMPONENT[kind]!);
  // The `processors` processor has the name of a field of inputs and outputs.
  if (kind === 'processor' && processors !== undefined)
    return { label, processors: await withDefaults(PROCESSORS, processors, catalogs) };
  const { default: definition } = await catalogs[kind][name]!();
  return {
    label,
    [name]: await withDefaults(describeSchema(definition.config), rest[name] ?? undefined, catalogs),
    processors: processors ? await withDefaults(PROCESSORS, processors, catalogs) : undefined,
  };
}

const PROCESSORS: Described = { items: { holds: 'processor' } };
