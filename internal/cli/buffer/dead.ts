import { asBuffer, ByteWriter } from '../../core/base/bytes.ts';
import { ExpectedError } from '../../core/base/errors.ts';
import { counted } from '../../core/base/wording.ts';
import type { Batch } from '../../core/message/message.ts';
import type { ValueObject } from '../../core/message/value.ts';
import type { OperatedFile } from '../../store/operated.ts';
import type { LetterFilter, StoredLetter } from '../../store/protocol.ts';
import { messageFacts, messageLines, unpacked } from './messages.ts';
import { asJson, confirm, harmless, print, report, timeOf, type Printing } from './terminal.ts';

interface Options extends Printing {
  readonly stage?: string;
  readonly component?: string;
  readonly all?: boolean;
  readonly yes?: boolean;
  readonly to?: string;
  readonly payload?: string;
}

export async function list(file: OperatedFile, ids: number[], options: Options): Promise<void> {
  let first = true;
  for await (const letters of pages(file, await choose(file, ids, options))) {
    const lines = letters.map((letter) => (options.json ? asJson(factsOf(letter)) : summaryOf(letter)));
    if (first && !options.json) lines.unshift(columns('ID', 'LAST FAILED', 'ATTEMPTS', 'STAGE', 'COMPONENT: ERROR'));
    first = false;
    if (!(await print(lines))) return;
  }
  if (first && !options.json) await print(['There are no dead letters.']);
}

export async function show(file: OperatedFile, ids: number[], options: Options): Promise<void> {
  for await (const letters of pages(file, await choose(file, ids, options))) {
    const lines = letters.flatMap((letter) => {
      const batch = unpacked(batchOf(file, letter));
      if (!options.json) return [...detailsOf(letter), ...batch.flatMap(messageLines)];
      const held: ValueObject = letter.damage ? { record_base64: letter.record } : { batch: batch.map(messageFacts) };
      return asJson({ ...factsOf(letter), ...held });
    });
    if (!(await print(lines))) return;
  }
}

export async function remove(file: OperatedFile, ids: number[], options: Options): Promise<void> {
  requireChoice(ids, options);
  const filter = await choose(file, ids, options);
  let [count, last] = [0, 0];
  for await (const letters of pages(file, filter)) [count, last] = [count + letters.length, letters.at(-1)!.id];
  if (options.all && count > 0) await confirm(`Delete ${counted(count, 'dead letter')} from ${file.path}?`, options);
  let deleted = 0;
  for await (const letters of pages(file, filter, last)) {
    await file.call('removeLetters', idsOf(letters));
    deleted += letters.length;
  }
  await report(options, { deleted }, `Deleted ${counted(deleted, 'dead letter')}.`);
}

/**
 * Each goes back in where it left: a refused message to its output, a failed one to its processors, a row that was
 * set aside to the end of the queue, and a row that an input could not read to that input, which parses it again.
 */
export async function replay(file: OperatedFile, ids: number[], options: Options): Promise<void> {
  const { to, payload } = options;
  requireChoice(ids, options);
  if (payload !== undefined && ids.length !== 1) throw new ExpectedError('--payload needs the id of one dead letter.');
  const filter = await choose(file, ids, options);
  const stages = filter.stages ?? (options.all ? ['buffer', 'processor', 'output'] : undefined);
  const lastLetterId = await file.call('lastLetterId');
  const tally = { replayed: 0, requeued: 0, waiting: 0, failed: 0 };
  let firstFailure: string | undefined;

  for await (const letters of pages(file, { ...filter, stages }, lastLetterId)) {
    const intact = letters.filter((letter) => letter.damage === undefined);
    const rows = intact.filter((letter) => letter.rowId !== null && to === undefined && payload === undefined);
    const asked = idsOf(intact.filter((letter) => !rows.includes(letter)));
    const correction = payload === undefined || asked.length === 0 ? undefined : corrected(file, intact[0]!, payload);
    await file.call('requeueLetters', idsOf(rows));
    await file.call('askReplay', asked, to ?? '', correction);
    await file.running?.replay();

    const failed = letters.filter((letter) => letter.damage !== undefined);
    if (file.running) for await (const left of pages(file, { ids: asked })) failed.push(...left);
    tally[file.running ? 'replayed' : 'waiting'] += letters.length - rows.length - failed.length;
    tally.requeued += rows.length;
    tally.failed += failed.length;
    firstFailure ??= failed[0] && `${failed[0].id}: ${failed[0].damage ?? failed[0].reason}`;
  }

  const lines = [
    tally.replayed > 0 && `Replayed ${counted(tally.replayed, 'dead letter')}.`,
    tally.requeued > 0 && `Put ${counted(tally.requeued, 'row')} back in the queue.`,
    tally.waiting > 0 && `${counted(tally.waiting, 'dead letter')} will be replayed when Tiffin next starts.`,
    Object.values(tally).every((count) => count === 0) && 'There was nothing to replay.',
    stages !== filter.stages &&
      (await file.call('letters', { ...filter, stages: ['input'] }, 0)).length > 0 &&
      'Rows that an input could not read were left. Replay them by id, or add --stage input.',
  ];
  await report(options, tally, ...lines.filter((line) => line !== false));
  if (firstFailure !== undefined) {
    throw new ExpectedError(
      harmless(`${counted(tally.failed, 'dead letter')} failed again. The first is ${firstFailure}`),
    );
  }
}

function requireChoice(ids: readonly number[], { all }: Options): void {
  if (ids.length > 0 === Boolean(all)) throw new ExpectedError('Give either the ids of dead letters, or --all.');
}

/** Throws if an id is not that of a letter which the options allow. */
async function choose(file: OperatedFile, ids: number[], { stage, component }: Options): Promise<LetterFilter> {
  const filter = { stages: stage === undefined ? undefined : [stage], component };
  if (ids.length === 0) return filter;
  const missing = new Set(ids);
  for await (const letters of pages(file, { ...filter, ids })) for (const { id } of letters) missing.delete(id);
  if (missing.size > 0) throw new ExpectedError(`${file.path} has no such dead letter: ${[...missing].join(', ')}.`);
  return { ...filter, ids };
}

async function* pages(file: OperatedFile, filter: LetterFilter, lastId = Infinity): AsyncGenerator<StoredLetter[]> {
  for (let after = 0; ;) {
    const letters = (await file.call('letters', filter, after)).filter(({ id }) => id <= lastId);
    if (letters.length === 0) return;
    yield letters;
    after = letters.at(-1)!.id;
  }
}

function idsOf(letters: readonly StoredLetter[]): number[] {
  return letters.map(({ id }) => id);
}

function batchOf(file: OperatedFile, letter: StoredLetter): Batch {
  return letter.damage === undefined ? file.records.readPage(asBuffer(letter.record)).batches.flat() : [];
}

function corrected(file: OperatedFile, letter: StoredLetter, payload: string): Uint8Array {
  if (letter.rowId !== null) throw new ExpectedError('A row that was set aside whole cannot be given a payload.');
  const out = new ByteWriter();
  const { batches, entrance } = file.records.readPage(asBuffer(letter.record));
  const [message, ...others] = batches.flat();
  if (others.length > 0)
    throw new ExpectedError('A dead letter that holds several messages cannot be given a payload.');
  const metadata = letter.stage === 'input' ? { ...message!.metadata, corrected: true } : message!.metadata;
  const batch = [message!.withPayload(payload, metadata).withArchive(undefined).withFlag(undefined)];
  file.records.writePage(out, { batches: [batch], entrance }, 'exact');
  return new Uint8Array(out.view());
}

function factsOf(letter: StoredLetter): ValueObject {
  const { id, stage, component, reason, attempts, messages } = letter;
  const times = { first_failed_at: timeOf(letter.firstFailedAt), last_failed_at: timeOf(letter.lastFailedAt) };
  return { id, stage, component, error: reason, attempts, messages, ...times, replay_due: letter.replayTo !== null };
}

function columns(id: string, time: string, attempts: string, stage: string, rest: string): string {
  return harmless(`${id.padEnd(7)} ${time.padEnd(25)} ${attempts.padEnd(9)} ${stage.padEnd(9)} ${rest}`);
}

function summaryOf({ id, lastFailedAt, attempts, stage, component, reason, replayTo }: StoredLetter): string {
  const due = replayTo === null ? '' : ' (replay due)';
  return columns(String(id), timeOf(lastFailedAt), String(attempts), stage, `${component}: ${reason}${due}`);
}

function detailsOf(letter: StoredLetter): string[] {
  const times = `first ${timeOf(letter.firstFailedAt)}, last ${timeOf(letter.lastFailedAt)}`;
  return [
    `Dead letter ${letter.id}, from the ${letter.stage} ${letter.component}`,
    `  reason    ${letter.reason}`,
    `  attempts  ${letter.attempts} (${times})`,
    ...(letter.damage === undefined ? [] : [`  record    ${letter.damage}; --json prints its bytes`]),
  ].map(harmless);
}
