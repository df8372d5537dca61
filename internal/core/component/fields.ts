/**
 * Config fields that many components share. Give a field its default with `.prefault()` when it is an object or is
 * converted (`duration.prefault('1s')`), and with `.default()` otherwise.
 */
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { parseDuration, parseSize } from '../base/units.ts';
import type { ComponentConfig, Kind } from './define.ts';
import type { Interpolation, Mapping } from './expressions.ts';

/** Fields that the config loader fills in before a schema sees them, since that takes more than the field's own text. */
export type Slot = Kind | 'mapping' | 'optional mapping' | 'interpolation' | 'secret';

function slot<Out, In>(kind: Slot): z.ZodType<Out, In> {
  return z.custom(() => true, { params: { slot: kind } }) as z.ZodType<Out, In>;
}

export function slotOf(schema: z.core.$ZodType): Slot | undefined {
  return (schema._zod.def as { params?: { slot?: Slot } }).params?.slot;
}

export const mapping = slot<Mapping, string>('mapping');
/** Undefined when left out or empty. */
export const optionalMapping = slot<Mapping, string>('optional mapping').optional();
export const interpolation = slot<Interpolation, string>('interpolation');
/** Text that is hidden in logs and by `echo`. For a DSN or URL use plain text: the password in it is hidden anyway. */
export const secret = slot<string, string>('secret');

export const childInput = slot<ComponentConfig<'input'>, object>('input');
export const childOutput = slot<ComponentConfig<'output'>, object>('output');
export const childScanner = slot<ComponentConfig<'scanner'>, object>('scanner');
export const childProcessor = slot<ComponentConfig<'processor'>, object>('processor');
export const childProcessors = z.array(childProcessor).prefault([]);
export const childBuffer = slot<ComponentConfig<'buffer'>, object>('buffer');
export const childCache = slot<ComponentConfig<'cache'>, object>('cache');
export const childRateLimit = slot<ComponentConfig<'rate_limit'>, object>('rate_limit');

export const count = z.int().min(0);

function readDuration(text: string, context: z.RefinementCtx): number {
  const ms = parseDuration(text);
  if (ms === undefined) context.addIssue(`"${text}" is not a duration; write one such as 500ms, 30s or 1h30m`);
  return ms ?? z.NEVER;
}

/** In milliseconds. */
export const duration = z.string().transform(readDuration);

/** In milliseconds; undefined when left out or empty. */
export const optionalDuration = z
  .string()
  .transform((text, context) => (text === '' ? undefined : readDuration(text, context)))
  .prefault('');

/** In bytes, from a number or text such as `2GB`. */
export const size = z.union([count, z.string()]).transform((written, context) => {
  const bytes = parseSize(String(written).replaceAll('_', ''));
  if (bytes === undefined) context.addIssue(`"${written}" is not a size; write one such as 512, 64MiB or 2GB`);
  return bytes ?? z.NEVER;
});

/** The settings of a component that has none. */
export const noSettings = z.strictObject({});

export const autoReplayNacks = z
  .boolean()
  .default(true)
  .describe('Offer messages that failed at the output again, without limit.');

/** Bento's block of waits between tries, with a component's own defaults. */
export function backoffField(
  first: string,
  longest: string,
  giveUpAfter: string,
): z.ZodPrefault<z.ZodObject<Record<BackoffSetting, z.ZodPrefault<typeof duration>>>> {
  return z
    .strictObject({
      initial_interval: duration.prefault(first).describe('The first wait. Each one after it is longer.'),
      max_interval: duration.prefault(longest).describe('The longest wait.'),
      max_elapsed_time: duration.prefault(giveUpAfter).describe('Give up after this long; `0s` for never.'),
    })
    .prefault({});
}

type BackoffSetting = 'initial_interval' | 'max_interval' | 'max_elapsed_time';

export const batchPolicyFields = {
  count: count.default(0).describe('Flush at this many messages; 0 for no threshold.'),
  byte_size: count.default(0).describe('Flush at this many bytes; 0 for no threshold.'),
  period: optionalDuration.describe('Flush a partial batch after this long.'),
  jitter: z.number().min(0).default(0).describe('Lengthen each period at random, by up to this fraction of it.'),
  check: optionalMapping.describe('Flush when this is true of a message, which is then the last of its batch.'),
  processors: childProcessors.describe('Applied to each batch as it is flushed.'),
};

/** An `Output` whose settings have this as `batching` gets its batches formed by the engine. */
export const batchPolicy = z
  .strictObject(batchPolicyFields)
  .prefault({})
  .describe('When to join messages into a batch.');

export type BatchPolicy = z.output<typeof batchPolicy>;

/**
 * A field of Bento's that Tiffin lacks. Whole default configs get pasted in, so it is accepted at Bento's default, and
 * is an error at any other value. Leave `bentoDefault` out where Bento has none.
 */
export function unsupported(bentoDefault?: unknown): z.ZodOptional<z.ZodUnknown> {
  const problem = 'this Bento field is not supported; remove it, or leave it at its default';
  return z
    .unknown()
    .refine((value) => isDefault(value, bentoDefault), problem)
    .optional()
    .meta({ unsupported: true });
}

function isDefault(value: unknown, expected: unknown): boolean {
  if (value === undefined || value === null) return true;
  if (expected === undefined) return value === '' || (typeof value === 'object' && Object.keys(value).length === 0);
  if (!isRecord(value) || !isRecord(expected)) return isDeepStrictEqual(value, expected);
  return Object.entries(value).every(([key, item]) => isDefault(item, expected[key]));
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
