/** Bento's templates: components whose config is worked out by a mapping from a few fields. */
import { dirname } from 'node:path';
import { z } from 'zod';
import { ExpectedError } from '../../core/base/errors.ts';
import type { Definition } from '../../core/component/define.ts';
import { mapping, optionalMapping } from '../../core/component/fields.ts';
import { jsonText } from '../../core/message/json-write.ts';
import { Message } from '../../core/message/message.ts';
import type { Value } from '../../core/message/value.ts';
import { compileMapping } from '../../languages/bloblang/index.ts';
import { newEnvironment } from '../../languages/bloblang/types.ts';
import { ConfigFile } from './config-file.ts';
import { checkFile, type Vocabulary } from './load.ts';

const SCALARS = { string: z.string(), int: z.int(), float: z.number(), bool: z.boolean(), unknown: z.unknown() };

const field = z.strictObject({
  name: z.string(),
  description: z.string().default(''),
  type: z.enum(['string', 'int', 'float', 'bool', 'unknown']),
  kind: z.enum(['scalar', 'map', 'list']).default('scalar'),
  default: z.unknown().optional(),
  advanced: z.boolean().optional(),
});

const templateSchema = z.strictObject({
  name: z.string().min(1),
  type: z.enum(['cache', 'input', 'output', 'processor', 'rate_limit']),
  status: z.enum(['stable', 'beta', 'experimental']).optional(),
  categories: z.array(z.string()).optional(),
  summary: z.string().default(''),
  description: z.string().default(''),
  fields: z.array(field).default([]),
  mapping,
  metrics_mapping: optionalMapping,
  tests: z
    .array(z.strictObject({ name: z.string(), config: z.unknown(), expected: z.unknown().optional() }))
    .default([]),
});

export interface Template {
  readonly definition: Definition;
  readonly tests: z.output<typeof templateSchema>['tests'];
}

export async function readTemplate(path: string, vocabulary: Vocabulary): Promise<Template> {
  const template = await checkFile(ConfigFile.read(path), templateSchema, vocabulary);
  const definition: Definition = {
    kind: template.type,
    name: template.name,
    summary: template.summary,
    details: template.description,
    config: z.strictObject(Object.fromEntries(template.fields.map((each) => [each.name, schemaOf(each)]))),
    expand(settings, label) {
      const config = template.mapping.query([Message.ofValue(settings as Value, { label })], 0);
      const metrics = template.metrics_mapping?.source;
      return {
        config: JSON.parse(jsonText(config ?? null)),
        metricsMapping: metrics
          ? compileMapping(`let label = ${jsonText(label)}\n${asAssignment(metrics)}`, newEnvironment(dirname(path)))
          : undefined,
      };
    },
    create() {
      throw new ExpectedError(`the template ${template.name} was not expanded`);
    },
  };
  return { definition, tests: template.tests };
}

/** A bare query is a whole mapping only while nothing comes before it. */
function asAssignment(source: string): string {
  return /^\s*(root|meta|let)\b.*=/m.test(source) ? source : `root = ${source}`;
}

function schemaOf({ type, kind, description, default: fallback }: z.output<typeof field>): z.ZodType {
  const scalar: z.ZodType = SCALARS[type];
  const whole = kind === 'list' ? z.array(scalar) : kind === 'map' ? z.record(z.string(), scalar) : scalar;
  return (fallback === undefined ? whole : (whole as z.ZodType).default(fallback)).describe(description);
}
