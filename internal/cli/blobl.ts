import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { ByteWriter } from '../core/base/bytes.ts';
import { describeError, errorCode, FatalError } from '../core/base/errors.ts';
import { parseSize } from '../core/base/units.ts';
import type { Mapping } from '../core/component/expressions.ts';
import { NO_METADATA, type Message } from '../core/message/message.ts';
import { DEFAULT_LINE_LIMIT, lineScanner } from '../formats/scan/lines.ts';
import { compileMapping } from '../languages/bloblang/index.ts';
import { formatJson } from '../languages/bloblang/methods/json.ts';
import { readMappingFile } from '../languages/bloblang/parse/statements.ts';
import { CompileError, newEnvironment } from '../languages/bloblang/types.ts';

export interface BloblOptions {
  readonly file?: string;
  readonly raw?: boolean;
  readonly pretty?: boolean;
  readonly maxTokenLength?: string;
}

/** Prints a line for each line that the mapping succeeds on, an empty one if it was deleted. Returns the exit code. */
export async function blobl(inline: string | undefined, options: BloblOptions): Promise<number> {
  const mapping = loadMapping(inline, options);
  const limit = parseSize(options.maxTokenLength ?? String(DEFAULT_LINE_LIMIT));
  if (!limit) throw new FatalError('--max-token-length must be a size, such as 65536 or 64MiB');
  const lines = lineScanner({
    delimiter: '',
    limit,
    limitField: '--max-token-length',
    omitEmpty: false,
    component: 'blobl',
  });
  let exitCode = 0;

  function report(problem: string): void {
    console.error(problem);
    exitCode = 1;
  }

  function mapLine(line: Message, out: ByteWriter): void {
    const start = out.length;
    try {
      const result = mapping.map([line], 0);
      if (options.pretty && result?.isStructured) out.text(formatJson(result.value, '  ', false));
      else result?.writeTo(out);
      out.byte(0x0a);
    } catch (error) {
      out.length = start;
      report(`failed to execute map: ${describeError(error)}`);
    }
  }

  async function* results(): AsyncIterable<Uint8Array> {
    for await (const { messages, badRows = [] } of lines.scan(process.stdin, { name: '', metadata: NO_METADATA })) {
      const out = new ByteWriter();
      for (const line of messages) mapLine(line, out);
      for (const { reason } of badRows) report(`skipped a line: ${reason}`);
      yield out.view();
    }
  }

  // A reader such as `head` may leave early.
  await pipeline(results, process.stdout, { end: false }).catch((error: unknown) => {
    if (errorCode(error) !== 'EPIPE') throw error;
  });
  return exitCode;
}

function loadMapping(inline: string | undefined, { file, raw }: BloblOptions): Mapping {
  if ((inline === undefined) === (file === undefined)) throw new FatalError('give either a mapping or -f FILE');
  try {
    const environment = newEnvironment(dirname(file ?? '.'));
    return compileMapping(inline ?? readMappingFile(file!), environment, raw ? (line) => line.text : undefined);
  } catch (error) {
    if (!(error instanceof CompileError)) throw new FatalError(`failed to read the mapping: ${describeError(error)}`);
    const { line, column, message, excerpt } = error;
    throw new FatalError(`failed to parse mapping: line ${line} char ${column}: ${message}\n${excerpt}`);
  }
}
