/**
 * Turns HTTP requests into batches, and answers each once it is acknowledged. Requests that arrive in one turn of the
 * event loop, or while the pipeline is busy, share a transaction.
 */
import type { IncomingMessage, ServerResponse } from 'node:http';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { after, type Awaitable } from '../../../core/base/awaitable.ts';
import { LONGEST_TIMER_MS, untilAborted } from '../../../core/base/clock.ts';
import { describeError, Refusal } from '../../../core/base/errors.ts';
import { Notifier } from '../../../core/base/notifier.ts';
import { MIB } from '../../../core/base/units.ts';
import type { InputContext } from '../../../core/component/context.ts';
import type { RateLimit } from '../../../core/component/contracts.ts';
import type { Emit, Failures } from '../../../core/component/transaction.ts';
import { Identity } from '../../../core/message/identity.ts';
import { Message, type Batch } from '../../../core/message/message.ts';
import { bodyParts } from '../../../runtime/net/multipart.ts';
import { replyText, replyWith, type SyncResponseSettings } from '../../../runtime/net/server/reply.ts';
import { Answers } from '../../../runtime/net/sync-response.ts';
import { RequestMetadata, type Described, type PathParameters } from './request-metadata.ts';
import { asksForWebSocket } from './websockets.ts';

export interface PostSettings {
  readonly allowed_verbs: readonly string[];
  readonly timeout: number;
  readonly max_body_size: number;
  readonly sync_response: SyncResponseSettings;
}

/** Bodies that are arriving or unacknowledged may hold this much, or twice `max_body_size` if that is more. */
const HELD_BYTES = 128 * MIB;
/** What a request and each of its messages hold besides the body, roughly. */
const REQUEST_BYTES = 2048;
const PART_BYTES = 256;

interface Post {
  readonly batch: Batch;
  readonly answers: Answers;
  readonly weight: number;
  readonly timer: NodeJS.Timeout;
  /** Undefined once it has been answered. */
  response: ServerResponse | undefined;
}

export class Posts {
  private readonly waiting = new Set<Post>();
  private readonly arrived = new Notifier();
  private readonly metadata = new RequestMetadata((key) => this.context.isReadLater(key));
  private readonly mostHeld: number;
  private held = 0;
  private stopped = false;

  constructor(
    private readonly settings: PostSettings,
    private readonly rateLimit: RateLimit | undefined,
    private readonly context: Pick<InputContext, 'log' | 'isReadLater'>,
  ) {
    this.mostHeld = Math.max(HELD_BYTES, 2 * settings.max_body_size);
  }

  readonly handle = (
    request: IncomingMessage,
    response: ServerResponse,
    parameters: PathParameters,
  ): Awaitable<void> => {
    const { allowed_verbs: verbs, max_body_size: limit } = this.settings;
    if (!verbs.includes(request.method!))
      return replyText(response, 405, 'Incorrect method', { Allow: verbs.join(', ') });
    if (asksForWebSocket(request)) return replyText(response, 400, 'This path takes no WebSocket connections');
    if (Number(request.headers['content-length']) > limit) return this.tooLarge(response);
    const described = this.metadata.of(request, parameters);
    return after(this.rateLimit?.take() ?? 0, (waitMs) => {
      if (waitMs === 0) return this.read(request, response, described);
      replyText(response, 429, 'Too Many Requests', { 'Retry-After': String(Math.ceil(waitMs / 1000)) });
    });
  };

  async run(emit: Emit, signal: AbortSignal): Promise<void> {
    this.stopped = false;
    while (!signal.aborted) {
      if (this.waiting.size === 0) await untilAborted(this.arrived.next(), signal);
      await nextTurn();
      const pressure = this.emitWaiting(emit);
      if (pressure instanceof Promise) await untilAborted(pressure, signal);
    }
    this.stopped = true;
    void this.emitWaiting(emit);
  }

  private read(request: IncomingMessage, response: ServerResponse, described: Described): void {
    if (request.destroyed) return;
    let chunks: Buffer[] | undefined = [];
    let size = 0;
    const release = (): void => {
      if (chunks) this.held -= size;
      chunks = undefined;
    };
    request.on('data', (chunk: Buffer) => {
      if (chunks === undefined) return;
      chunks.push(chunk);
      size += chunk.length;
      this.held += chunk.length;
      if (size <= this.settings.max_body_size && this.held <= this.mostHeld) return;
      release();
      if (size > this.settings.max_body_size) this.tooLarge(response);
      else unavailable(response, 'Too much data is waiting to be delivered');
    });
    request.on('error', release);
    request.on('end', () => {
      if (chunks === undefined) return;
      const body = chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks);
      release();
      try {
        this.accept(bodyParts(body, request.headers['content-type']), size, described, response);
      } catch (error) {
        replyText(response, 400, describeError(error));
      }
    });
  }

  private accept(parts: readonly Buffer[], size: number, described: Described, response: ServerResponse): void {
    const weight = size + REQUEST_BYTES + parts.length * PART_BYTES;
    if (this.stopped) return unavailable(response, 'Server closing');
    if (this.held > 0 && this.held + weight > this.mostHeld)
      return unavailable(response, 'Too much data is waiting to be delivered');
    if (parts.length === 0) return void response.end();
    const answers = new Answers();
    const batch = parts.map((part) =>
      Message.of(part, described.metadata, Identity.at({ requester: answers, credentials: described.credentials })),
    );
    const timer = setTimeout(() => this.timeOut(post), Math.min(this.settings.timeout || Infinity, LONGEST_TIMER_MS));
    const post: Post = { batch, answers, weight, timer: timer.unref(), response };
    this.held += weight;
    this.waiting.add(post);
    this.arrived.notify();
  }

  private emitWaiting(emit: Emit): Awaitable<void> {
    if (this.waiting.size === 0) return;
    const posts = [...this.waiting];
    this.waiting.clear();
    return emit({
      batches: posts.map((post) => post.batch),
      ack: (failures) => posts.forEach((post) => this.answer(post, failures)),
    });
  }

  /** One that the pipeline has not yet taken is withdrawn, since its client will send it again. */
  private timeOut(post: Post): void {
    if (this.waiting.delete(post)) this.held -= post.weight;
    replyText(post.response!, 408, 'Request timed out');
    post.response = undefined;
  }

  private answer(post: Post, failures: Failures | undefined): void {
    const { response, batch, answers } = post;
    this.held -= post.weight;
    clearTimeout(post.timer);
    post.response = undefined;
    if (response === undefined) return;
    const failure = failures && batch.map((message) => failures.get(message)).find((error) => error !== undefined);
    // The error of an outage describes our own systems, which are none of a client's business.
    if (failure)
      return replyText(
        response,
        502,
        failure instanceof Refusal ? failure.message : 'The message could not be delivered',
      );
    if (answers.messages.length === 0) return void response.end();
    try {
      replyWith(response, answers.messages, this.settings.sync_response);
    } catch (error) {
      this.context.log.limited.error(`Cannot make the sync_response: ${describeError(error)}`);
      replyText(response, 502, 'The message was delivered, but its response could not be made');
    }
  }

  /** Node reads and drops the rest of the body, so that a client which is still sending gets to see this. */
  private tooLarge(response: ServerResponse): void {
    replyText(response, 413, `The body is larger than max_body_size (${this.settings.max_body_size} bytes)`);
  }
}

function unavailable(response: ServerResponse, why: string): void {
  replyText(response, 503, why, { 'Retry-After': '1' });
}
