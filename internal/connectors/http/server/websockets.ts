/** The WebSocket side of the `http_server` input: each frame is a message, and its answers go back once it is delivered. */
import { isUtf8 } from 'node:buffer';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { WebSocket, WebSocketServer } from 'ws';
import { aborted, sleep, untilAborted } from '../../../core/base/clock.ts';
import { describeError } from '../../../core/base/errors.ts';
import { Notifier } from '../../../core/base/notifier.ts';
import { MIB } from '../../../core/base/units.ts';
import type { InputContext } from '../../../core/component/context.ts';
import type { RateLimit } from '../../../core/component/contracts.ts';
import type { Emit } from '../../../core/component/transaction.ts';
import { Identity } from '../../../core/message/identity.ts';
import { Message } from '../../../core/message/message.ts';
import { Replayer } from '../../../runtime/flow/replayer.ts';
import { replyText } from '../../../runtime/net/server/reply.ts';
import { Answers } from '../../../runtime/net/sync-response.ts';
import { ws } from '../websocket.ts';
import { RequestMetadata, type Described, type PathParameters } from './request-metadata.ts';

export interface WebSocketSettings {
  readonly ws_welcome_message: string;
  readonly ws_rate_limit_message: string;
  readonly max_body_size: number;
}

const GOING_AWAY = 1001;
const ASK_AGAIN_MS = 1000;
/** A client that leaves this much of its answers unread is dropped. */
const MOST_UNREAD_BYTES = 64 * MIB;

export class WebSockets {
  private server: WebSocketServer | undefined;
  private running: { emit: Emit; signal: AbortSignal } | undefined;
  private readonly readers = new Set<Promise<void>>();
  private readonly metadata = new RequestMetadata((key) => this.context.isReadLater(key));

  constructor(
    private readonly settings: WebSocketSettings,
    private readonly rateLimit: RateLimit | undefined,
    private readonly context: Pick<InputContext, 'isReadLater' | 'log' | 'stopping' | 'ackWaits'>,
  ) {}

  readonly handle = (request: IncomingMessage, response: ServerResponse, parameters: PathParameters): void => {
    const { running, settings } = this;
    if (!asksForWebSocket(request)) return replyText(response, 400, 'This path takes WebSocket connections');
    if (running === undefined || running.signal.aborted) return replyText(response, 503, 'Not running');
    const described = this.metadata.of(request, parameters);
    response.detachSocket(request.socket);
    this.server ??= new (ws().WebSocketServer)({ noServer: true, maxPayload: settings.max_body_size });
    this.server.handleUpgrade(request, request.socket, Buffer.alloc(0), (socket) => {
      if (settings.ws_welcome_message) socket.send(settings.ws_welcome_message, { binary: true });
      const reader = this.read(socket, described, running.emit, running.signal)
        .catch((error: unknown) => this.drop(socket, describeError(error)))
        .finally(() => this.readers.delete(reader));
      this.readers.add(reader);
    });
  };

  async run(emit: Emit, signal: AbortSignal): Promise<void> {
    // A frame cannot be refused, so one that fails is offered again.
    this.running = { emit: new Replayer(emit, this.context.stopping, this.context.ackWaits).send, signal };
    await aborted(signal);
    await Promise.all(this.readers);
  }

  close(): void {
    for (const socket of this.server?.clients ?? []) {
      socket.close(GOING_AWAY);
      socket.resume();
    }
  }

  private async read(socket: WebSocket, described: Described, emit: Emit, signal: AbortSignal): Promise<void> {
    const frames: Buffer[] = [];
    const changed = new Notifier();
    const take = (frame: Buffer): void => {
      frames.push(frame);
      changed.notify();
    };
    socket.on('message', take).on('close', () => changed.notify());
    socket.on('error', (error) => this.context.log.limited.warn(`Closed a WebSocket: ${error.message}`));
    while (frames.length > 0 || (socket.readyState !== socket.CLOSED && !signal.aborted)) {
      if (frames.length === 0) await untilAborted(changed.next(), signal);
      socket.pause();
      const page = frames.splice(0);
      for (const share of this.rateLimit ? page.map((frame) => [frame]) : [page]) {
        if (this.rateLimit) await this.awaitTurn(socket, this.rateLimit, signal);
        if (share.length > 0) await untilAborted(Promise.resolve(this.deliver(socket, share, described, emit)), signal);
      }
      if (!signal.aborted) socket.resume();
    }
    socket.off('message', take).pause();
  }

  /** A frame has been read and cannot be refused, so it waits. Stopping ends the wait, and lets it through. */
  private async awaitTurn(socket: WebSocket, limit: RateLimit, signal: AbortSignal): Promise<void> {
    const { ws_rate_limit_message: notice } = this.settings;
    for (let isFirst = true; !signal.aborted; isFirst = false) {
      const waitMs = await this.waitAt(limit);
      if (waitMs === 0) return;
      if (isFirst && notice) this.send(socket, Buffer.from(notice), true);
      await sleep(waitMs, signal);
    }
  }

  private async waitAt(limit: RateLimit): Promise<number> {
    try {
      return await limit.take();
    } catch (error) {
      this.context.log.limited.error(`Cannot ask the rate limit: ${describeError(error)}`);
      return ASK_AGAIN_MS;
    }
  }

  private deliver(socket: WebSocket, frames: readonly Buffer[], described: Described, emit: Emit): ReturnType<Emit> {
    const answers = new Answers(socket);
    return emit({
      batches: frames.map((frame) => [
        Message.of(frame, described.metadata, Identity.at({ requester: answers, credentials: described.credentials })),
      ]),
      ack: () => {
        try {
          for (const { bytes } of answers.messages) this.send(socket, bytes, !isUtf8(bytes));
        } catch (error) {
          this.drop(socket, describeError(error));
        }
      },
    });
  }

  private send(socket: WebSocket, bytes: Buffer, binary: boolean): void {
    if (socket.readyState !== socket.OPEN) return;
    if (socket.bufferedAmount > MOST_UNREAD_BYTES) this.drop(socket, 'the client does not read its answers');
    else socket.send(bytes, { binary });
  }

  private drop(socket: WebSocket, why: string): void {
    this.context.log.limited.warn(`Closed a WebSocket: ${why}`);
    socket.terminate();
  }
}

export function asksForWebSocket({ headers }: IncomingMessage): boolean {
  return headers.upgrade?.toLowerCase() === 'websocket' && /\bupgrade\b/i.test(headers.connection ?? '');
}
