import type { ErrorSource, Flag } from '../../../core/message/fault.ts';
import type { Message, Metadata } from '../../../core/message/message.ts';
import { copyObject, float, getField, NumberText, type Value } from '../../../core/message/value.ts';
import { getPath, parsePath } from '../paths.ts';
import { defineFunction, param, type FunctionDefinition, type FunctionFamily } from '../table.ts';
import { floatOf, integerOf, toText } from '../values.ts';

const keyParam = param.string('key', 'The key. Without one, it gives an object of them all.', '');

export function metadataValue(message: Message, key: string, metadata: Metadata = message.metadata): Value {
  const { credentials } = message.identity.origin;
  return getField(metadata, key) ?? (credentials && getField(credentials.all, key)) ?? null;
}

function metadataText(message: Message, key: string, metadata: Metadata = message.metadata): Value {
  if (key === '') return Object.fromEntries(Object.entries(metadata).map(([name, value]) => [name, toText(value)]));
  const value = metadataValue(message, key, metadata);
  return (value !== null && toText(value)) || null;
}

/** Bento's `json()`, unlike `this`, forgets how a number was spelled. One that a float cannot hold is left as it is. */
function plainNumber(number: NumberText): Value {
  const nearest = floatOf(number);
  return integerOf(number) ?? (Number.isFinite(nearest) && !/^-?\d+$/.test(number.text) ? float(nearest) : number);
}

/** A config that looks at the flag has handled the failure. */
function readFlag({ flag }: Message): Flag | undefined {
  flag?.fault.handle();
  return flag;
}

function errorSource(part: string, what: string, read: (source: ErrorSource) => string): FunctionDefinition {
  return defineFunction({
    name: `error_source_${part}`,
    summary: `${what} of the processor that failed on the message, or null.`,
    reads: 'flag',
    examples: [[`root.${part} = error_source_${part}()`, '{}', `{"${part}":null}`]],
    run({ message }) {
      const source = readFlag(message)?.source;
      return source === undefined ? null : read(source);
    },
  });
}

export const messageFunctions: FunctionFamily = {
  title: 'The message',
  entries: [
    defineFunction({
      name: 'content',
      summary: 'The payload, as bytes.',
      reads: 'payload',
      examples: [['root.line = content().string()', 'pump 4 stopped', '{"line":"pump 4 stopped"}']],
      run: ({ message }) => message.bytes,
    }),
    defineFunction({
      name: 'json',
      summary: "A value from the payload's document, whatever `this` is at the time.",
      params: [param.string('path', 'A dot path. Without one, it gives the whole document.', '')],
      reads: 'payload',
      examples: [['root = json("pump.rpm")', '{"pump":{"rpm":900}}', '900']],
      prepare(text) {
        const path = text === '' ? [] : parsePath(text);
        return ({ message }) => {
          const value = getPath(message.value, path) ?? null;
          return value instanceof NumberText ? plainNumber(value) : value;
        };
      },
    }),
    defineFunction({
      name: 'metadata',
      summary: 'A metadata value of the message as it arrived, or null. `@key` sees what the mapping has set, too.',
      params: [keyParam],
      reads: 'metadata',
      examples: [['meta site = "north"\nroot = [metadata("site"), @site]', '{}', '[null,"north"]']],
      run: ({ message }, key) => (key === '' ? copyObject(message.metadata) : metadataValue(message, key)),
    }),
    defineFunction({
      name: 'meta',
      replacedBy: '`metadata`',
      summary: 'As `metadata`, but the value is a string, and an empty one is null.',
      params: [keyParam],
      reads: 'metadata',
      examples: [['root = meta("site") | "unknown"', '{}', 'unknown']],
      run: ({ message }, key) => metadataText(message, key),
    }),
    defineFunction({
      name: 'root_meta',
      replacedBy: '`@key`',
      summary: 'As `meta`, but it sees what the mapping has set.',
      params: [keyParam],
      reads: 'metadata',
      examples: [['meta bay = 4\nroot.bay = root_meta("bay")', '{}', '{"bay":"4"}']],
      run: ({ message, metadata }, key) => metadataText(message, key, metadata),
    }),
    defineFunction({
      name: 'error',
      summary: 'Why a processor failed on the message, or null.',
      reads: 'flag',
      examples: [['root.problem = error()', '{}', '{"problem":null}']],
      run: ({ message }) => readFlag(message)?.reason ?? null,
    }),
    defineFunction({
      name: 'errored',
      summary: 'Whether a processor failed on the message.',
      reads: 'flag',
      examples: [['root.status = if errored() { 400 } else { 200 }', '{}', '{"status":200}']],
      run: ({ message }) => readFlag(message) !== undefined,
    }),
    errorSource('type', 'The name, such as `mapping`,', ({ type }) => type),
    errorSource('label', 'The label', ({ label }) => label),
    errorSource('path', 'The place in the config', ({ path }) => path.replace(/^root\./, '')),
    defineFunction({
      name: 'batch_index',
      summary: 'The position of the message in its batch, from 0.',
      reads: 'metadata',
      impure: 'shared',
      examples: [['root.first = batch_index() == 0', '{}', '{"first":true}']],
      run: ({ index }) => index,
    }),
    defineFunction({
      name: 'batch_size',
      summary: 'The number of messages in the batch.',
      reads: 'metadata',
      impure: 'shared',
      examples: [['root.rows = batch_size()', '{}', '{"rows":1}']],
      run: ({ batch }) => batch.length,
    }),
    defineFunction({
      name: 'flow_id',
      summary: 'An empty string, as in Bento outside its tracing API.',
      examples: [['root.flow = flow_id()', '{}', '{"flow":""}']],
      run: () => '',
    }),
  ],
};
