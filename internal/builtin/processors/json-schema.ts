import { z } from 'zod';
import { describeError, FatalError, Refusal } from '../../core/base/errors.ts';
import { define } from '../../core/component/define.ts';
import { eachMessage } from '../../core/component/each-message.ts';
import { parseJson } from '../../core/message/json-read.ts';
import type { Value } from '../../core/message/value.ts';
import {
  compileSchema,
  RemoteSchema,
  schemaUrl,
  type Validator,
} from '../../languages/bloblang/json-schema/validator.ts';

const FETCH_TIMEOUT_MS = 30_000;
const OUTWARD_REFERENCE = /"\$ref"\s*:\s*"[^#]/;

export default define({
  kind: 'processor',
  name: 'json_schema',
  summary: 'Flags each message that does not fit a [JSON Schema](https://json-schema.org), and changes none.',
  details: `It follows drafts 4, 6 and 7; keywords of later drafts have no effect. The error has a line for each fault. Numbers are compared exactly, and patterns have Go's syntax.

A \`$ref\` may name a \`file://\`, \`http://\` or \`https://\` address. They are read at start, and the program stops if one cannot be read.`,
  stateless: true,
  config: z.strictObject({
    schema: z.string().default('').describe('The schema, as JSON.'),
    schema_path: z
      .string()
      .default('')
      .describe(
        'Where the schema is, as a `file://`, `http://` or `https://` address. It takes the place of `schema`.',
      ),
  }),
  create({ schema, schema_path }, context) {
    if (schema === '' && schema_path === '') throw new Refusal('set either schema or schema_path');
    const document = schema_path === '' ? parseJson(schema) : { $ref: schemaUrl(schema_path) };
    // A schema that needs no other document is compiled now, so that lint finds its mistakes.
    let validate = schema_path === '' && !OUTWARD_REFERENCE.test(schema) ? compileSchema(document) : undefined;
    let loading: Promise<void> | undefined;
    const checker = eachMessage(context, (message) => {
      const faults = validate!(message.value);
      return faults === undefined ? message : context.flag(message, faults);
    });

    async function loadOnce(): Promise<void> {
      try {
        validate ??= await load(document);
      } catch (error) {
        throw new FatalError(`${context.name}: failed to load JSON schema definition: ${describeError(error)}`);
      }
    }

    const open = (): Promise<void> => (loading ??= loadOnce());
    return {
      open,
      // A copy made later, for another thread or a restarted input, is not opened first.
      process: (batch, signal) =>
        validate ? checker.process(batch, signal) : open().then(() => checker.process(batch, signal)),
    };
  },
});

async function load(document: Value, fetched: Map<string, string> = new Map()): Promise<Validator> {
  try {
    return compileSchema(document, fetched);
  } catch (error) {
    if (!(error instanceof RemoteSchema)) throw error;
    const response = await fetch(error.url, { signal: AbortSignal.timeout(FETCH_TIMEOUT_MS) });
    if (!response.ok) throw new Refusal(`${error.url} answered with status ${response.status}`);
    return load(document, fetched.set(error.url, await response.text()));
  }
}
