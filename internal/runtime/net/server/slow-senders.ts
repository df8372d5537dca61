/** A body may take any time while it keeps coming. One that only trickles would hold a connection and memory for ever. */
import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';

const LEAST_BYTES_PER_SECOND = 500;
const TIMED_OUT = 'HTTP/1.1 408 Request Timeout\r\nConnection: close\r\n\r\n';

interface Upload {
  readonly response: ServerResponse;
  /** When the present period began, and how much the socket had read by then. */
  since: number;
  bytesBefore: number;
}

export class SlowSenders {
  private readonly uploads = new Map<Socket, Upload>();

  /** `periodMs` is the time over which the rate is measured. */
  constructor(private readonly periodMs: number) {}

  watch(response: ServerResponse): void {
    const { socket } = response.req;
    this.uploads.set(socket, { response, since: performance.now(), bytesBefore: socket.bytesRead });
  }

  /** Call it several times in a period. */
  sweep(): void {
    const now = performance.now();
    for (const [socket, upload] of this.uploads) {
      const { response, since, bytesBefore } = upload;
      if (response.req.complete || socket.destroyed) this.uploads.delete(socket);
      else if (now - since >= this.periodMs) {
        // The rest of a body that has been turned down is only read so that the client gets to see the answer.
        if (response.headersSent) socket.destroy();
        else if (socket.bytesRead - bytesBefore < (LEAST_BYTES_PER_SECOND * this.periodMs) / 1000) timeOut(socket);
        else [upload.since, upload.bytesBefore] = [now, socket.bytesRead];
      }
    }
  }
}

/** It goes past the response, so that whoever reads the request sees it fail. */
function timeOut(socket: Socket): void {
  socket.write(TIMED_OUT);
  socket.destroy();
}
