import { asBuffer, ByteWriter } from '../../core/base/bytes.ts';
import { describeError, ExpectedError } from '../../core/base/errors.ts';
import { suggestion } from '../../core/base/nearest.ts';
import { counted } from '../../core/base/wording.ts';
import { parseJson } from '../../core/message/json-read.ts';
import type { Value } from '../../core/message/value.ts';
import type { OperatedFile } from '../../store/operated.ts';
import { asJson, harmless, print, report, type Printing } from './terminal.ts';

export async function list(file: OperatedFile, only: string | undefined, { json }: Printing): Promise<void> {
  const positions = await file.call('positions', only);
  const lines = positions.flatMap(({ source, key, record }, index) => {
    const value = record && file.records.readValue(asBuffer(record));
    if (json) return asJson({ source, key, ...(value === undefined ? { damaged: true } : { value }) });
    const line = harmless(`  ${key}  ${value === undefined ? '(damaged)' : asJson(value)}`);
    return source === positions[index - 1]?.source ? line : [harmless(source), line];
  });
  await print(lines.length > 0 || json ? lines : ['There are no positions.']);
}

export async function set(
  file: OperatedFile,
  source: string,
  key: string,
  text: string,
  options: Printing,
): Promise<void> {
  let value: Value;
  try {
    value = parseJson(text);
  } catch (error) {
    throw new ExpectedError(`The value is not JSON: ${describeError(error)}`);
  }
  const isNew = !(await file.call('positions', source)).some((position) => position.key === key);
  const out = new ByteWriter();
  file.records.writeValue(out, value);
  await file.call('overridePosition', source, key, new Uint8Array(out.view()));
  const done = `${isNew ? 'Added' : 'Set'} "${key}" of "${source}".`;
  await report(options, { source, key, value, restart_needed: file.running !== undefined }, done, ...advice(file));
}

export async function reset(
  file: OperatedFile,
  source: string,
  key: string | undefined,
  options: Printing,
): Promise<void> {
  const keys = (await file.call('positions', source)).map((position) => position.key);
  if (keys.length === 0) {
    const sources = new Set((await file.call('positions')).map((position) => position.source));
    throw new ExpectedError(`${file.path} has no positions of "${source}"${suggestion(source, sources)}`);
  }
  if (key !== undefined && !keys.includes(key)) {
    throw new ExpectedError(`"${source}" has no position "${key}"${suggestion(key, keys)}`);
  }
  await file.call('overridePosition', source, key);
  const count = key === undefined ? keys.length : 1;
  const done = `Forgot ${counted(count, 'position')} of "${source}".`;
  await report(options, { source, reset: count, restart_needed: file.running !== undefined }, done, ...advice(file));
}

function advice(file: OperatedFile): string[] {
  return file.running
    ? ['Restart Tiffin for this to take effect. Until then, the source reads on from where it is.']
    : [];
}
