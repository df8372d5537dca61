import { parentPort } from 'node:worker_threads';
import { describeError } from '../../../../core/base/errors.ts';
import type { Reply, Request, StoredPage } from './protocol.ts';
import { Session } from './session.ts';

const port = parentPort!;
let session: Session | undefined;

function serve(request: Request): StoredPage | void {
  switch (request.type) {
    case 'start':
      return;
    case 'open':
      session = new Session(request.address, request.access);
      return;
    case 'query':
      session = session!.current();
      return session.query(request.sql, request.args);
    case 'next':
      return session!.next();
    case 'transact':
      session = session!.current();
      return session.transact(request.runs, request.isRehearsal);
    case 'close':
      port.close();
      return session?.close();
  }
}

port.on('message', (request: Request) => {
  try {
    port.postMessage({ page: serve(request) ?? undefined } satisfies Reply);
  } catch (error) {
    session?.stopReading();
    const failure = { message: describeError(error), code: (error as { errcode?: number }).errcode };
    port.postMessage({ failure } satisfies Reply);
  }
});
