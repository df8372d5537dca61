/** Talking to the operator. */
import { createInterface } from 'node:readline';
import { errorCode, ExpectedError } from '../../core/base/errors.ts';
import { jsonText } from '../../core/message/json-write.ts';
import { isArray, isObject, MAX_DEPTH, type Value } from '../../core/message/value.ts';

export interface Printing {
  readonly json?: boolean;
}

/** Waits until the lines are written. False if the reader has gone, as `head` does. */
export function print(lines: readonly string[]): Promise<boolean> {
  return new Promise((resolve, reject) => {
    process.stdout.write(lines.map((line) => `${line}\n`).join(''), (error) => {
      if (error && errorCode(error) !== 'EPIPE') reject(new ExpectedError(`Cannot print: ${error.message}`));
      else resolve(!error);
    });
  });
}

export async function report({ json }: Printing, facts: Value, ...lines: string[]): Promise<void> {
  await print(json ? [asJson(facts)] : lines.map(harmless));
}

/** What JSON cannot hold is shown as text. */
export function asJson(value: Value): string {
  try {
    return jsonText(value);
  } catch {
    return jsonText(writable(value, 1));
  }
}

function writable(value: Value, depth: number): Value {
  if (depth > MAX_DEPTH) return '(nested too deep)';
  if (isArray(value)) return value.map((item) => writable(item, depth + 1));
  if (isObject(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, writable(item, depth + 1)]));
  return typeof value === 'number' && !Number.isFinite(value) ? String(value) : value;
}

/** Stored text stays on its line, and cannot drive the terminal. */
export function harmless(text: string): string {
  return text.replace(/\p{Cc}/gu, (control) =>
    control === '\n' ? '\\n' : `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export function timeOf(millis: number): string {
  return new Date(millis).toISOString();
}

/** Throws unless the answer is yes. */
export async function confirm(question: string, { yes }: { readonly yes?: boolean }): Promise<void> {
  if (yes) return;
  process.stderr.write(`${question} This cannot be undone. [y/N] `);
  for await (const answer of createInterface({ input: process.stdin })) {
    if (/^y(es)?$/i.test(answer.trim())) return;
    break;
  }
  throw new ExpectedError('Nothing was deleted. To delete without being asked, add --yes.');
}
