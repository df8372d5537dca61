import type { Requester } from '../../core/message/identity.ts';
import type { Batch, Message } from '../../core/message/message.ts';

/** Gives each message to whoever is waiting for an answer to it. A batch may hold the messages of many requests. */
export function respond(batch: Batch): void {
  if (batch.length === 1) return batch[0]!.identity.origin.requester?.respond(batch);
  const answers = new Map<Requester, Message[]>();
  for (const message of batch) {
    const { requester } = message.identity.origin;
    if (requester === undefined) continue;
    const answer = answers.get(requester);
    if (answer) answer.push(message);
    else answers.set(requester, [message]);
  }
  for (const [requester, answer] of answers) requester.respond(answer);
}

/** Collects the answer to one request. */
export class Answers implements Requester {
  readonly messages: Message[] = [];

  /** `sender` is the connection, where it may send more before this is answered. */
  constructor(readonly sender?: object) {}

  respond(batch: Batch): void {
    for (const message of batch) this.messages.push(message);
  }
}

/** Messages with different senders have no order among them. Undefined if nobody waits for an answer. */
export function senderOf({ identity }: Message): object | undefined {
  const { requester } = identity.origin;
  return (requester instanceof Answers && requester.sender) || requester;
}
