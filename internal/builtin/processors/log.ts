import { z } from 'zod';
import { describeError, Refusal } from '../../core/base/errors.ts';
import type { LogLevel } from '../../core/component/context.ts';
import { define } from '../../core/component/define.ts';
import { interpolation, optionalMapping } from '../../core/component/fields.ts';
import { jsonText } from '../../core/message/json-write.ts';
import type { Batch } from '../../core/message/message.ts';
import { isObject, type Value } from '../../core/message/value.ts';
import { typeName } from '../../languages/bloblang/values.ts';

const LEVELS = ['FATAL', 'ERROR', 'WARN', 'INFO', 'DEBUG', 'TRACE', 'ALL'] as const;

export default define({
  kind: 'processor',
  name: 'log',
  summary: 'Writes a log line for each message.',
  details: 'Messages are never changed or flagged. If a line cannot be made, the reason is logged in its place.',
  config: z.strictObject({
    level: z
      .string()
      .toUpperCase()
      .pipe(z.enum(LEVELS))
      .prefault('INFO')
      .describe(`One of ${LEVELS.join(', ')}.`),
    message: interpolation.prefault('').describe('The text of the line.'),
    fields_mapping: optionalMapping.describe('Gives an object of further fields for the line.'),
    fields: z
      .record(z.string(), interpolation)
      .prefault({})
      .describe('Further fields, which win over those of `fields_mapping`.'),
  }),
  create({ level: name, message, fields_mapping, fields }, { log }) {
    const level = name === 'ALL' ? 'trace' : (name.toLowerCase() as LogLevel);
    const written = Object.entries(fields);

    function fieldsFor(batch: Batch, index: number): Record<string, unknown> {
      const mapped = fields_mapping?.query(batch, index) ?? {};
      if (!isObject(mapped)) throw new Refusal(`fields_mapping must give an object, not ${typeName(mapped)}`);
      const all: Record<string, unknown> = { ...mapped };
      for (const key in mapped) all[key] = loggable(mapped[key]!);
      for (const [key, text] of written) all[key] = text.text(batch, index);
      return all;
    }

    const hasFields = fields_mapping !== undefined || written.length > 0;
    return {
      process(batch) {
        if (!log.enabled(level)) return [batch];
        for (let index = 0; index < batch.length; index++) {
          try {
            log[level](message.text(batch, index), hasFields ? fieldsFor(batch, index) : undefined);
          } catch (error) {
            log.limited.error(`Failed to make a log line: ${describeError(error)}`);
          }
        }
        return [batch];
      },
    };
  },
});

function loggable(value: Value): unknown {
  return typeof value === 'object' ? JSON.parse(jsonText(value)) : value;
}
