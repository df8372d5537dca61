import { spawn } from 'node:child_process';
import type { Readable } from 'node:stream';
import { z } from 'zod';
import { describeError, Refusal } from '../../core/base/errors.ts';
import { MIB } from '../../core/base/units.ts';
import { define } from '../../core/component/define.ts';
import { eachMessage } from '../../core/component/each-message.ts';
import { interpolation, optionalMapping, size } from '../../core/component/fields.ts';
import { isArray } from '../../core/message/value.ts';
import { toText, typeName } from '../../languages/bloblang/values.ts';

export default define({
  kind: 'processor',
  name: 'command',
  summary: 'Runs a program for each message, with the payload as its input. Its output becomes the payload.',
  details: `No shell is involved, so each argument reaches the program as it is. If the program cannot start or exits with anything but 0, the message is unchanged and flagged with its standard error. It is killed if shutdown runs out of time.

Metadata: \`command_stderr\`, if the program succeeded and wrote to standard error.`,
  config: z.strictObject({
    name: interpolation.describe('The program: a path, or a name to look for in `PATH`.'),
    args_mapping: optionalMapping.describe('Gives an array of arguments.'),
    max_size: size
      .prefault(256 * MIB)
      .describe('Kill the program and flag the message if it writes more bytes than this.'),
  }),
  create: ({ name, args_mapping, max_size }, context) =>
    eachMessage(context, async (message, index, batch, signal) => {
      const args = args_mapping?.query(batch, index) ?? [];
      if (!isArray(args)) throw new Refusal(`args_mapping must give an array, not ${typeName(args)}`);
      const { stdout, stderr } = await run(name.text(batch, index), args.map(toText), message.bytes, max_size, signal);
      return message.withPayload(
        stdout,
        stderr === '' ? message.metadata : { ...message.metadata, command_stderr: stderr },
      );
    }),
});

function run(
  name: string,
  args: string[],
  input: Buffer,
  maxSize: number,
  signal: AbortSignal,
): Promise<{ stdout: Buffer; stderr: string }> {
  return new Promise((resolve, reject) => {
    const child = spawn(name, args, { signal, killSignal: 'SIGKILL' });
    const fail = (why: string): void => reject(new Refusal(`execution error: ${why}`));
    child.on('error', (error) => fail(describeError(error)));
    let written = 0;
    function collect(stream: Readable): Buffer[] {
      const chunks: Buffer[] = [];
      stream.on('data', (chunk: Buffer) => {
        if ((written += chunk.length) <= maxSize) return void chunks.push(chunk);
        child.kill('SIGKILL');
        stream.destroy();
        fail(`it wrote more than the limit of ${maxSize} bytes`);
      });
      return chunks;
    }
    const [out, errors] = [collect(child.stdout), collect(child.stderr)];
    // A program need not read its input.
    child.stdin.on('error', () => {}).end(input);
    child.on('close', (code, killedBy) => {
      const stderr = Buffer.concat(errors).toString();
      if (code === 0) resolve({ stdout: Buffer.concat(out), stderr });
      else fail(`${killedBy === null ? `exit status ${code}` : `signal ${killedBy}`}: ${stderr}`);
    });
  });
}
