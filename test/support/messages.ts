/** Pieces of config for tests that put known messages in and look at what comes out. */
import { linesOf } from './tiffin.ts';

export const numbered = (count: number, prefix = 'm') =>
  Array.from({ length: count }, (_, index) => `${prefix}${index}`);

/** An input that gives each of these once, as JSON, and ends. */
export const generating = (documents: unknown[]) => ({
  generate: {
    count: documents.length,
    interval: '',
    mapping: `root = ${JSON.stringify(JSON.stringify(documents))}.parse_json().index(counter() - 1)`,
  },
});

/** An output that prints each message's payload and metadata. Read it with `shown`. */
export const showing = {
  stdout: {},
  processors: [{ mapping: 'root = {"payload": content().string(), "base64": content(), "meta": @, "error": error()}' }],
};

export const shown = (lines: string[]) => lines.map((line) => JSON.parse(line));

/** Has what `output` refuses written to refused.txt, as its reason. */
export const notingRefusals = (output: object) => ({
  fallback: [output, { file: { path: 'refused.txt' }, processors: [{ mapping: 'root = @fallback_error' }] }],
});

export const refusals = (space: { read(name: string): string }) => linesOf(space.read('refused.txt'));
