/**
 * Checks data from a config file against a schema, and reports every mistake at its place. It first walks schema and
 * data together to do what a schema cannot do alone: load nested components, compile Bloblang, suggest names, and read
 * a scalar as the type that its field wants. Then zod validates and converts.
 */
import { z } from 'zod';
import { describeError } from '../../core/base/errors.ts';
import { suggestion } from '../../core/base/nearest.ts';
import { findPasswords } from '../../core/base/secrets.ts';
import type { Catalogs, ComponentConfig, Definition, Kind } from '../../core/component/define.ts';
import type { Interpolation, Mapping } from '../../core/component/expressions.ts';
import { childProcessors, isRecord, slotOf, type Slot } from '../../core/component/fields.ts';
import { compileInterpolation, compileMapping } from '../../languages/bloblang/index.ts';
import { CompileError, type Environment } from '../../languages/bloblang/types.ts';
import { bentoComponents } from './bento-components.ts';
import type { ConfigFile } from './config-file.ts';
import type { FieldPath } from './problems.ts';

type Schema = z.core.$ZodType;

/** What the files of one config share, and what checking them finds. */
export interface Findings {
  readonly catalogs: Catalogs;
  readonly environment: Environment;
  readonly components: ComponentConfig[];
  readonly secrets: Set<string>;
  /** Every mapping and interpolation. */
  readonly fields: { readonly path: string; readonly compiled: Mapping | Interpolation }[];
}

const BOOLEANS = new Map([
  ...['true', 'yes', 'on', 'y'].map((word) => [word, true] as const),
  ...['false', 'no', 'off', 'n'].map((word) => [word, false] as const),
]);

const DEEPEST_TEMPLATE = 32;

type Found = Pick<ComponentConfig, 'definition' | 'settings'> & Partial<ComponentConfig>;

export class Checker {
  constructor(
    private readonly file: ConfigFile,
    private readonly findings: Findings,
    private readonly template?: { readonly depth: number; readonly metricsMapping: Mapping | undefined },
  ) {}

  /** The converted value, or undefined if the schema refused it. */
  async check<S extends z.ZodType>(schema: S, data: unknown, path: FieldPath): Promise<z.output<S> | undefined> {
    const earlier = this.file.problems.length;
    const prepared = await this.prepare(schema, data, path);
    const reported = this.file.problems.slice(earlier).filter((problem) => problem.severity === 'error');
    try {
      const result = schema.safeParse(prepared, { error: wording });
      for (const issue of result.error?.issues ?? []) {
        const at = [...path, ...(issue.path as (string | number)[])];
        if (!reported.some((problem) => at.every((step, depth) => step === problem.path[depth])))
          this.file.report(at, issue.message);
      }
      return result.data;
    } catch (error) {
      // A schema's own conversion may trip over a field that has already been reported.
      if (reported.length === 0) this.file.report(path, describeError(error));
      return undefined;
    }
  }

  private async prepare(schema: Schema, data: unknown, path: FieldPath): Promise<unknown> {
    const slot = slotOf(schema);
    if (slot !== undefined) return this.fill(slot, data, path);
    const { def } = (schema as z.core.$ZodTypes)._zod;
    switch (def.type) {
      case 'prefault':
        return this.prepare(def.innerType, data ?? def.defaultValue, path);
      case 'optional':
      case 'default':
        return data === undefined || data === null ? undefined : this.prepare(def.innerType, data, path);
      case 'nullable':
      case 'readonly':
        return data === null ? null : this.prepare(def.innerType, data, path);
      case 'pipe':
        return this.prepare(def.in._zod.def.type === 'transform' ? def.out : def.in, data, path);
      case 'lazy':
        return this.prepare(def.getter(), data, path);
      case 'union':
        return this.prepareUnion(def.options, data, path);
      case 'object':
        return this.prepareObject(def, data === null ? {} : data, path);
      case 'record':
        return isRecord(data) ? this.prepareFields(Object.keys(data), () => def.valueType, data, path) : data;
      case 'array':
        return Array.isArray(data) ? this.prepareItems(def.element, data, path) : (data ?? undefined);
      case 'string':
      case 'enum':
        return this.asText(data, path);
      case 'number':
        return typeof data === 'string' && /^-?\d[\d_]*(\.\d+)?$/.test(data) ? Number(data.replaceAll('_', '')) : data;
      case 'boolean':
        return typeof data === 'string' ? (BOOLEANS.get(data.toLowerCase()) ?? data) : data;
      default:
        return data;
    }
  }

  private asText(data: unknown, path: FieldPath): unknown {
    if (typeof data === 'string') for (const password of findPasswords(data)) this.findings.secrets.add(password);
    const isOtherScalar = typeof data === 'number' || typeof data === 'bigint' || typeof data === 'boolean';
    return isOtherScalar ? this.file.textOf(path, data) : (data ?? undefined);
  }

  private async prepareUnion(options: readonly Schema[], data: unknown, path: FieldPath): Promise<unknown> {
    const types = Array.isArray(data) ? ['array'] : isRecord(data) ? ['object', 'record'] : [];
    const fitting = options.filter((option) => types.includes(option._zod.def.type));
    return fitting.length === 1 ? this.prepare(fitting[0]!, data, path) : data;
  }

  private async prepareObject(
    { shape, catchall }: z.core.$ZodObjectDef,
    data: unknown,
    path: FieldPath,
  ): Promise<unknown> {
    if (!isRecord(data)) return data;
    const known = Object.keys(shape);
    const others = Object.keys(data).filter((key) => !known.includes(key));
    const isOpen = catchall !== undefined && catchall._zod.def.type !== 'never';
    if (!isOpen)
      for (const key of others) this.file.report([...path, key], `unknown field${suggestion(key, known)}`, 'lint');
    return this.prepareFields(isOpen ? [...known, ...others] : known, (key) => shape[key] ?? catchall!, data, path);
  }

  private async prepareFields(
    keys: readonly string[],
    schemaOf: (key: string) => Schema,
    data: Record<string, unknown>,
    path: FieldPath,
  ): Promise<unknown> {
    const fields: [string, unknown][] = [];
    for (const key of keys) fields.push([key, await this.prepare(schemaOf(key), data[key], [...path, key])]);
    return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
  }

  private async prepareItems(schema: Schema, data: readonly unknown[], path: FieldPath): Promise<unknown[]> {
    const items: unknown[] = [];
    for (const [index, item] of data.entries()) items.push(await this.prepare(schema, item, [...path, index]));
    return items;
  }

  private async fill(slot: Slot, data: unknown, path: FieldPath): Promise<unknown> {
    if (data === undefined || data === null) return this.file.report(path, 'this field is required');
    if (slot !== 'mapping' && slot !== 'optional mapping' && slot !== 'interpolation' && slot !== 'secret') {
      return this.component(slot, data, path);
    }
    const text = this.asText(data, path);
    if (typeof text !== 'string') return this.file.report(path, `expected text, not ${kindOf(text)}; put it in quotes`);
    if (slot === 'secret') {
      this.findings.secrets.add(text);
      return text;
    }
    if (slot === 'optional mapping' && text.trim() === '') return undefined;
    try {
      const compiled = (slot === 'interpolation' ? compileInterpolation : compileMapping)(
        text,
        this.findings.environment,
      );
      this.findings.fields.push({ path: ['root', ...path].join('.'), compiled });
      return compiled;
    } catch (error) {
      if (!(error instanceof CompileError)) return this.file.report(path, describeError(error));
      return this.file.reportWithin(path, error.line, error.column, `${error.message}\n${error.excerpt}`);
    }
  }

  private async component(kind: Kind, data: unknown, path: FieldPath): Promise<ComponentConfig | undefined> {
    const noun = kind.replace('_', ' ');
    if (!isRecord(data))
      return this.file.report(path, `expected the name of one ${noun} with its fields under it, not ${kindOf(data)}`);
    const catalog = this.findings.catalogs[kind];
    const common = kind === 'input' || kind === 'output' ? ['label', 'type', 'processors'] : ['label', 'type'];
    const keys = Object.keys(data).filter((key) => !common.includes(key));
    const written =
      typeof data.type === 'string' ? data.type : (keys.find((key) => Object.hasOwn(catalog, key)) ?? keys[0]);
    const name = written ?? DEFAULT_COMPONENT[kind];

    const label = (await this.check(z.string().default(''), data.label, [...path, 'label'])) ?? '';
    const processors = await this.check(childProcessors, common.includes('processors') ? data.processors : [], [
      ...path,
      'processors',
    ]);
    for (const key of keys.filter((other) => other !== name)) {
      const message = Object.hasOwn(catalog, key)
        ? `only one ${noun} can be here, and that is ${name}`
        : `unknown field${suggestion(key, common) || `; if it is a field of ${name}, indent it further`}`;
      this.file.report([...path, key], message, 'lint');
    }
    if (name === undefined) return this.file.report(path, `expected the name of one ${noun}`);
    if (!Object.hasOwn(catalog, name)) {
      const message = bentoComponents(kind).includes(name)
        ? `Bento's ${name} ${noun} is not supported`
        : `unknown ${noun}${suggestion(name, Object.keys(catalog))}`;
      return this.file.report([...path, name], message);
    }

    const { default: definition } = await catalog[name]!();
    const settings = await this.check(
      definition.config,
      data[name] ?? (takesFields(definition.config) ? {} : undefined),
      [...path, name],
    );
    const found: Found | undefined = definition.expand
      ? await this.expanded(definition, settings, label, path)
      : { definition, settings };
    if (found === undefined) return undefined;
    const config: ComponentConfig = {
      metricsMapping: this.template?.metricsMapping,
      ...found,
      written: data[name],
      label,
      path: ['root', ...path].join('.'),
      processors: [...(found.processors ?? []), ...(processors ?? [])],
      complain: (problem, severity) => this.file.report([...path, name], problem, severity),
    };
    if (label !== '' && this.findings.components.some((other) => other.label === label)) {
      this.file.report([...path, 'label'], `another component has the label "${label}"`, 'lint');
    }
    this.findings.components.push(config);
    return config;
  }

  private async expanded(
    template: Definition,
    settings: unknown,
    label: string,
    path: FieldPath,
  ): Promise<Found | undefined> {
    const depth = (this.template?.depth ?? 0) + 1;
    if (settings === undefined) return undefined;
    if (depth > DEEPEST_TEMPLATE)
      return this.file.report(path, `templates are nested more than ${DEEPEST_TEMPLATE} deep`);
    try {
      const { config, metricsMapping = this.template?.metricsMapping } = template.expand!(settings, label);
      const result = await new Checker(this.file, this.findings, { depth, metricsMapping }).component(
        template.kind,
        config,
        path,
      );
      // It is listed again, under the label and with the processors that its user gave.
      if (result !== undefined) this.findings.components.pop();
      return result;
    } catch (error) {
      return this.file.report([...path, template.name], describeError(error));
    }
  }
}

/** What an empty section means. */
export const DEFAULT_COMPONENT: Partial<Record<Kind, string>> = {
  input: 'stdin',
  buffer: 'none',
  output: 'stdout',
  scanner: 'lines',
};

function takesFields(schema: Schema): boolean {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  return def.type === 'pipe' ? takesFields(def.in) : def.type === 'object';
}

function kindOf(data: unknown): string {
  if (Array.isArray(data)) return 'a list';
  if (isRecord(data)) return 'an object';
  return typeof data === 'string' ? 'text' : String(data);
}

const EXPECTED: Readonly<Record<string, string>> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'an object',
  record: 'an object',
};

function wording(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined && issue.code !== 'custom') return 'this field is required';
  if (issue.code === 'invalid_type')
    return `expected ${EXPECTED[issue.expected] ?? issue.expected}, not ${kindOf(issue.input)}`;
  if (issue.code === 'too_small' && issue.origin === 'array') return `expected a list of at least ${issue.minimum}`;
  if (issue.code === 'too_small' && issue.origin === 'string') return 'this field cannot be empty';
  if (issue.code !== 'invalid_value') return undefined;
  const choices = issue.values.map(String);
  return `expected one of ${choices.join(', ')}${typeof issue.input === 'string' ? suggestion(issue.input, choices) : ''}`;
}
