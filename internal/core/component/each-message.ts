import { after, inTurn, type Awaitable } from '../base/awaitable.ts';
import { refusalOrOutage } from '../base/errors.ts';
import { Message, type Batch } from '../message/message.ts';
import type { ProcessorContext } from './context.ts';
import type { Receipt, Processor } from './contracts.ts';

/** What becomes of one message: another, several, or none. */
export type Outcome = Message | Batch | null;

export type MessageStep = (
  message: Message,
  index: number,
  batch: Batch,
  signal: AbortSignal,
  receipt: Receipt | undefined,
) => Awaitable<Outcome>;

/** A processor that takes a batch's messages one after another. Where `step` throws, that message is flagged and kept. */
export function eachMessage(context: Pick<ProcessorContext, 'flag'>, step: MessageStep): Processor {
  function attempt(batch: Batch, index: number, signal: AbortSignal, receipt: Receipt | undefined): Awaitable<Outcome> {
    const message = batch[index]!;
    try {
      const outcome = step(message, index, batch, signal, receipt);
      return outcome instanceof Promise ? outcome.catch((error: unknown) => context.flag(message, error)) : outcome;
    } catch (error) {
      return context.flag(message, error);
    }
  }

  return {
    takesEachAlone: true,
    process(batch, signal, receipt) {
      if (batch.length === 1) return after(attempt(batch, 0, signal, receipt), asBatches);
      const results: Message[] = [];
      const keep = (outcome: Outcome): void => {
        if (outcome instanceof Message) results.push(outcome);
        else if (outcome !== null) for (const piece of numbered(outcome)) results.push(piece);
      };
      // Behind an outage that is to be waited out, the rest wait too, so that the server sees them in order.
      const next = (message: Message, index: number): Awaitable<Outcome> =>
        isWaiting(results.at(-1)) ? message.withFlag(results.at(-1)!.flag) : attempt(batch, index, signal, receipt);
      const done = inTurn(batch, (message, index) => after(next(message, index), keep));
      return after(done, () => (results.length === 0 ? [] : [results]));
    },
  };
}

/** For a step that talks to a server: what it throws is an outage, unless it is a `Refusal`. */
export function askingServer(
  context: Pick<ProcessorContext, 'flag'>,
  blame: (error: unknown) => unknown = (error) => error,
): Pick<ProcessorContext, 'flag'> {
  return { flag: (message, error) => context.flag(message, refusalOrOutage(blame(error))) };
}

function asBatches(outcome: Outcome): Batch[] {
  if (outcome instanceof Message) return [[outcome]];
  return outcome === null || outcome.length === 0 ? [] : [numbered(outcome)];
}

function numbered(pieces: Batch): Batch {
  const isNumbered = ({ identity }: Message, place: number): boolean =>
    identity.parents.length === 1 && identity.place === place;
  return pieces.length === 1 || pieces.every(isNumbered) ? pieces : pieces.map((piece, place) => piece.asPiece(place));
}

function isWaiting(message: Message | undefined): boolean {
  const fault = message?.fault;
  return fault !== undefined && fault.isOutage && fault.isFinal;
}
