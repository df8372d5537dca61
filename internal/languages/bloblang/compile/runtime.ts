/** What generated code works with, and the slow paths that it calls. */
import { isUtf8 } from 'node:buffer';
import { describeError } from '../../../core/base/errors.ts';
import { parseJson } from '../../../core/message/json-read.ts';
import { Message, type Batch, type Metadata } from '../../../core/message/message.ts';
import { copyObject, isObject, type Value } from '../../../core/message/value.ts';
import { Abort, Failure, isStackOverflow } from '../failure.ts';
import { goText, goTypeName } from '../go-format.ts';
import type { Journal } from '../journal.ts';
import { MAX_RECURSION } from '../limits.ts';
import { assignPath, deletePath, pathText, type Path } from '../paths.ts';
import type { Scope } from '../table.ts';
import type { Environment } from '../types.ts';
import { DELETED, NOTHING, toText, type Result } from '../values.ts';

/** What a run has met, from whichever message it was looking. */
interface Notes {
  /** Whether any calculation has given NaN or an infinity. */
  unbounded: boolean;
  /** The other messages that it has read, which makes its result a merger. */
  viewed: Message[] | undefined;
}

/** The state of one run of a mapping. */
export interface Frame extends Scope {
  message: Message;
  metadata: Metadata;
  /** In a mutation, the document with the changes made so far. Undefined until there is one. */
  edited: Value | undefined;
  readonly notes: Notes;
  readonly journal: Journal | undefined;
}

export function newFrame(batch: Batch, index: number, environment: Environment, journal?: Journal): Frame {
  const message = batch[index] ?? NO_MESSAGE;
  const { metadata } = message;
  return {
    batch,
    index,
    environment,
    message,
    metadata,
    edited: undefined,
    notes: { unbounded: false, viewed: undefined },
    journal,
  };
}

const NO_MESSAGE = Message.of('');

/** The same run, seen from another message of the batch. */
export function viewFrom(frame: Frame, index: number): Frame {
  const message = frame.batch.at(index);
  if (message) (frame.notes.viewed ??= []).push(message);
  return { ...frame, index, message: message ?? NO_MESSAGE };
}

/** The message of a mutation, as it stands. */
export function editedMessage({ batch, index, edited, metadata }: Frame): Message {
  const message = batch[index]!;
  if (edited !== undefined) return message.withValue(edited, metadata);
  return metadata === message.metadata ? message : message.withMetadata(metadata);
}

export function documentOf(message: Message): Value | undefined {
  try {
    return message.value;
  } catch {
    return undefined;
  }
}

function whyUnreadable(message: Message): string | undefined {
  try {
    if (message.byteLength === 0) return 'message is empty';
    if (!isUtf8(message.bytes)) return 'the payload is not UTF-8';
    parseJson(message.text);
  } catch (error) {
    return `parse as json: ${describeError(error)}`;
  }
}

export function noDocument(message: Message, path: Path): Failure {
  const uncaught = (): string =>
    `unable to reference message as structured (with '${pathText(['this', ...path])}'): ${whyUnreadable(message)}`;
  const reference = path.length === 0 ? '' : `, unable to reference \`${pathText(path)}\``;
  return new Failure(`context was undefined${reference}`, undefined, { uncaught });
}

export function notBoolean(query: string, value: Result): Failure {
  return new Failure(`${query} resolved to a non-boolean value ${goText(value)} (${goTypeName(value)})`);
}

export function objectKey(key: Result): string | Failure {
  if (typeof key === 'string' || key instanceof Uint8Array) return toText(key);
  return new Failure(`mapping returned invalid key type: ${goTypeName(key)}`);
}

/** An object in which the mapping may set `keys`, to stand where `value` does. Undefined if none can. */
export function ownedObject(value: Result | undefined, keys: readonly string[]): Record<string, Value> | undefined {
  if (value === NOTHING || value === null || value === undefined) return {};
  if (!isObject(value)) return undefined;
  // A spread is the quickest copy, as long as nothing is added to it.
  return keys.every((key) => Object.hasOwn(value, key)) ? { ...value } : copyObject(value);
}

/** Any assignment to a path, including those through arrays. Deleting what is not there changes nothing. */
export function assignAnywhere(root: Result, path: Path, value: Value | typeof DELETED): Result | Failure {
  const start = root === NOTHING || root === null ? {} : root;
  if (value !== DELETED) return assignPath(start, path, value);
  const changed = deletePath(start, path);
  return changed instanceof Failure ? start : changed;
}

export function asMetadata(value: Result): Metadata | Failure {
  if (value === DELETED) return {};
  if (isObject(value)) return value;
  return new Failure(`setting root meta object requires object value, received: ${goTypeName(value)}`);
}

export function tooManyMaps(name: string): Abort {
  const limit = `maximum allowed stacks of ${MAX_RECURSION}`;
  return new Abort(`entering map ${name} exceeded ${limit}, this could be due to unbounded recursion`);
}

/** The failure for whatever was thrown out of a whole run. */
export function aborted(thrown: unknown): Failure {
  if (!isStackOverflow(thrown)) return new Failure(describeError(thrown));
  return new Failure('exceeded maximum allowed stacks, this could be due to unbounded recursion');
}
