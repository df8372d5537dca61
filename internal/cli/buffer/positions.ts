import { bearsOnIds } from '../../connectors/file/tail/lineage.ts';
import { asBuffer, ByteWriter } from '../../core/base/bytes.ts';
import { describeError, ExpectedError } from '../../core/base/errors.ts';
import { suggestion } from '../../core/base/nearest.ts';
import { counted } from '../../core/base/wording.ts';
import { FORMER_SOURCE } from '../../core/component/transaction.ts';
import { parseJson } from '../../core/message/json-read.ts';
import type { Value, ValueObject } from '../../core/message/value.ts';
import type { OperatedFile } from '../../store/operated.ts';
import type { StoredPosition } from '../../store/protocol.ts';
import { misfit } from './position-shape.ts';
import { asJson, harmless, print, report, type Printing } from './terminal.ts';

export async function list(file: OperatedFile, only: string | undefined, { json }: Printing): Promise<void> {
  const positions = only === undefined ? await ofSources(file) : await file.call('positions', only);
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
  options: Printing & { readonly new?: boolean },
): Promise<void> {
  let value: Value;
  try {
    value = parseJson(text);
  } catch (error) {
    throw new ExpectedError(`The value is not JSON: ${describeError(error)}`);
  }
  const all = await ofSources(file);
  const stored = all.find((position) => position.source === source && position.key === key);
  const isNew = stored === undefined;
  if (isNew && all.length > 0 && !options.new)
    throw new ExpectedError(`${whatIsMissing(file, all, source, key)}\nTo add it all the same, give --new.`);
  const problem = misfit(value, stored?.record && file.records.readValue(asBuffer(stored.record)), key);
  if (problem !== undefined) throw new ExpectedError(harmless(`"${key}" must be ${problem}, so nothing was changed.`));
  await put(file, source, key, value);
  const done = `${isNew ? 'Added' : 'Set'} "${key}" of "${source}".`;
  await report(options, { source, key, value, restart_needed: file.running !== undefined }, done, ...advice(file));
}

export async function reset(
  file: OperatedFile,
  source: string,
  key: string | undefined,
  options: Printing,
): Promise<void> {
  const all = await ofSources(file);
  const chosen = all.filter((position) => position.source === source && position.key === (key ?? position.key));
  const count = chosen.length;
  if (count === 0) throw new ExpectedError(whatIsMissing(file, all, source, key ?? ''));
  await keepAside(file, source, chosen);
  await file.call('overridePosition', source, key);
  const done = `Forgot ${counted(count, 'position')} of "${source}".`;
  await report(options, { source, reset: count, restart_needed: file.running !== undefined }, done, ...advice(file));
}

/** Leaves out Tiffin's own. */
async function ofSources(file: OperatedFile): Promise<StoredPosition[]> {
  return (await file.call('positions')).filter(({ source }) => !source.startsWith('.'));
}

function put(file: OperatedFile, source: string, key: string, value: Value): Promise<void> {
  const out = new ByteWriter();
  file.records.writeValue(out, value);
  return file.call('overridePosition', source, key, new Uint8Array(out.view()));
}

/** So that the rows which are read again get the ids that they had. */
async function keepAside(file: OperatedFile, source: string, positions: readonly StoredPosition[]): Promise<void> {
  const read = (record: Uint8Array): Value => file.records.readValue(asBuffer(record));
  const kept = positions.flatMap(({ key, record }) =>
    record && bearsOnIds(key) ? [[key, read(record)] as const] : [],
  );
  if (kept.length === 0) return;
  const earlier = (await file.call('positions', FORMER_SOURCE)).find(({ key }) => key === source)?.record;
  await put(file, FORMER_SOURCE, source, {
    ...(earlier && (read(earlier) as ValueObject)),
    ...Object.fromEntries(kept),
  });
}

function whatIsMissing(file: OperatedFile, all: readonly StoredPosition[], source: string, key: string): string {
  const keys = all.filter((position) => position.source === source).map((position) => position.key);
  if (keys.length > 0) return `"${source}" has no position "${key}"${suggestion(key, keys)}`;
  const sources = new Set(all.map((position) => position.source));
  return `${file.path} has no positions of "${source}"${suggestion(source, sources)}`;
}

function advice(file: OperatedFile): string[] {
  return file.running
    ? ['Restart Tiffin for this to take effect. Until then, the source reads on from where it is.']
    : [];
}
