/** Bento's unit-test format. */
import { z } from 'zod';
import { optionalMapping } from '../../core/component/fields.ts';

const inputMessage = z.strictObject({
  content: z.string().optional(),
  json_content: z.unknown().optional(),
  file_content: z.string().optional(),
  metadata: z.record(z.string(), z.unknown()).default({}),
});

const conditions = z.strictObject({
  bloblang: optionalMapping,
  content_equals: z.string().optional(),
  content_matches: z.string().optional(),
  metadata_equals: z.record(z.string(), z.unknown()).default({}),
  file_equals: z.string().optional(),
  file_json_equals: z.string().optional(),
  file_json_contains: z.string().optional(),
  json_equals: z.unknown().optional(),
  json_contains: z.unknown().optional(),
});

const testCase = z.strictObject({
  name: z.string().default('unnamed'),
  environment: z.record(z.string(), z.string()).default({}),
  target_processors: z.string().default('/pipeline/processors'),
  target_mapping: z.string().default(''),
  mocks: z.record(z.string(), z.unknown()).default({}),
  input_batch: z.array(inputMessage).default([]),
  input_batches: z.array(z.array(inputMessage)).default([]),
  output_batches: z.array(z.array(conditions)).default([]),
});

/** The rest of the file may be the config under test. */
export const testFile = z.looseObject({ tests: z.array(testCase).default([]) });

export type TestCase = z.output<typeof testCase>;
export type InputMessage = z.output<typeof inputMessage>;
export type Conditions = z.output<typeof conditions>;
