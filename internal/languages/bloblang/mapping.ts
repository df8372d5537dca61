import type { Awaitable } from '../../core/base/awaitable.ts';
import { Refusal } from '../../core/base/errors.ts';
import type { Mapping } from '../../core/component/expressions.ts';
import { jsonBytes } from '../../core/message/json-write.ts';
import type { Batch, Message } from '../../core/message/message.ts';
import type { Value } from '../../core/message/value.ts';
import { compileProgram, type Options, type Run } from './compile/program.ts';
import { documentOf, editedMessage, newFrame, type Frame } from './compile/runtime.ts';
import { Failure, wrongType } from './failure.ts';
import { Journal } from './journal.ts';
import { isStateless, newOrigin, readsFlag } from './parse/calls.ts';
import { parseProgram } from './parse/statements.ts';
import type { Outcome } from './table.ts';
import { targetsOf } from './targets.ts';
import { FailedMutation, type Environment } from './types.ts';
import { DELETED, NOTHING, type Result } from './values.ts';

/** Throws a `CompileError`. Code is generated on first use, so `lint` pays for none. */
export function compileMapping(
  source: string,
  environment: Environment,
  readDocument: Options['readDocument'] = documentOf,
): Mapping {
  const origin = newOrigin(environment);
  const program = parseProgram(source, origin);
  const functions = [...origin.used].filter((definition) => !('target' in definition));
  const journaled = functions.some((definition) => 'waits' in definition);
  let plain: Run | undefined;
  let mutating: Run | undefined;

  const run: Run = (frame, root) =>
    (plain ??= compileProgram(program, { mutates: false, journaled, readDocument }))(frame, root);

  function map(batch: Batch, index: number, journal?: Journal): Message | null {
    const frame = newFrame(batch, index, environment, journal);
    return resultOf(frame.message, frame, succeeded(frame, run(frame, NOTHING)));
  }

  function mutate(batch: Batch, index: number, journal?: Journal): Message | null {
    const frame = newFrame(batch, index, environment, journal);
    const start = startingRoot(frame.message);
    const outcome = holdable(
      frame,
      (mutating ??= compileProgram(program, { mutates: true, journaled, readDocument }))(frame, start),
    );
    if (!(outcome instanceof Failure)) return resultOf(batch[index]!, frame, outcome === start ? NOTHING : outcome);
    throw new FailedMutation(outcome.message, frame.notes.unbounded ? batch[index]! : editedMessage(frame), {
      cause: journal?.outage,
    });
  }

  function startingRoot(message: Message): Result {
    const document = origin.touches.root ? documentOf(message) : undefined;
    return document === undefined ? NOTHING : document;
  }

  function rootOf(batch: Batch, index: number): Result {
    const frame = newFrame(batch, index, environment);
    return succeeded(frame, run(frame, NOTHING));
  }

  return {
    source,
    stateless: isStateless(origin),
    readsFlag: readsFlag(origin),
    metadataKeys: origin.metadataKeys,
    functions: new Set(functions.map(({ name }) => name)),
    targets: () => targetsOf(program),
    map: (batch, index) => map(batch, index),
    mapWaiting: (batch, index) =>
      journaled ? untilComplete((journal) => map(batch, index, journal)) : map(batch, index),
    mutate: (batch, index) =>
      journaled ? untilComplete((journal) => mutate(batch, index, journal)) : mutate(batch, index),
    mapOnto(target, batch, index) {
      const frame = newFrame(batch, index, environment);
      frame.metadata = target.metadata;
      const start = startingRoot(target);
      const root = succeeded(frame, run(frame, start));
      return resultOf(target, frame, root === start && typeof root === 'object' ? NOTHING : root);
    },
    query(batch, index): Value | undefined {
      const root = rootOf(batch, index);
      return typeof root === 'symbol' ? undefined : root;
    },
    check(batch, index) {
      const root = rootOf(batch, index);
      if (typeof root === 'boolean') return root;
      if (root === DELETED) throw new Refusal('query mapping resulted in deleted message, expected a boolean value');
      // As in Bento, the result counts as a payload, so the text `true` will do.
      const { value } = root === NOTHING ? batch[index]! : batch[index]!.withResult(root);
      if (typeof value === 'boolean') return value;
      throw new Refusal(wrongType(value, 'bool').blame('mapping').message);
    },
  };
}

/** Fails a document with NaN or an infinity in it now, while the failure can still be handled. */
function holdable({ notes }: Frame, outcome: Outcome): Outcome {
  if (!notes.unbounded || typeof outcome === 'symbol' || outcome instanceof Failure) return outcome;
  try {
    jsonBytes(outcome);
    return outcome;
  } catch (error) {
    return new Failure((error as Error).message);
  }
}

function succeeded(frame: Frame, outcome: Outcome): Result {
  const checked = holdable(frame, outcome);
  if (checked instanceof Failure) throw new Refusal(checked.message, { cause: frame.journal?.outage });
  return checked;
}

function resultOf(message: Message, { metadata, notes }: Frame, root: Result): Message | null {
  if (root === DELETED) return null;
  const source = notes.viewed ? message.mergedWith([...new Set(notes.viewed)]) : message;
  if (root !== NOTHING) return source.withResult(root, metadata);
  return metadata === source.metadata ? source : source.withMetadata(metadata);
}

/** Makes the attempt again each time that it stopped to wait. */
function untilComplete<T>(attempt: (journal: Journal) => T, journal: Journal = new Journal()): Awaitable<T> {
  try {
    return attempt(journal);
  } catch (error) {
    const waiting = journal.rewind();
    if (waiting === undefined) throw error;
    return waiting.then(() => untilComplete(attempt, journal));
  }
}
