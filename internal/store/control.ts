/**
 * The socket through which `tiffin buffer` reaches a file that is in use. It lies beside the file, in a folder that
 * only the file's owner can enter. It carries one call at a time, each way as a length and a V8-serialized value.
 */
import { once } from 'node:events';
import { closeSync, lstatSync, mkdirSync, openSync, realpathSync, rmSync, statSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { deserialize, serialize } from 'node:v8';
import { untilAborted } from '../core/base/clock.ts';
import { describeError, errorCode, ExpectedError } from '../core/base/errors.ts';
import { parseStream, type ByteReader } from '../formats/byte-reader.ts';

/** Raised when the calls change, since the command may be of another version than the running program. */
const PROTOCOL = 2;
/** Longer paths are cut short on macOS, without an error. */
const LONGEST_SOCKET_PATH = 103;
/** A command may be the very thing that lets a job end, so it gets this long to finish. */
const LAST_CALLS_MS = 2000;
const ROOT = 0;

export type Call = (name: string, args: unknown[]) => Promise<unknown>;

type Question = [protocol: number, name: string, args: unknown[]];
type Answer = { result: unknown } | { error: string };

/** The caller must own the file. Returns a function that stops serving. */
export async function serveControl(path: string, call: Call): Promise<() => Promise<void>> {
  const folder = folderOf(path);
  if (ownerOf(folder, path) === 'stranger') throw new ExpectedError(`${folder} belongs to another user; remove it`);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { mode: 0o700 });
  const sockets = new Set<Socket>();
  const server = createServer((socket) => {
    sockets.add(socket);
    const hangUp = (): void => void (sockets.delete(socket), socket.destroy());
    converse(socket, call).then(hangUp, hangUp);
  });
  const { address, release } = addressIn(folder);
  await once(server.listen(address), 'listening');
  return async () => {
    await untilAborted(new Promise((closed) => server.close(closed)), AbortSignal.timeout(LAST_CALLS_MS));
    for (const socket of sockets) socket.destroy();
    release();
    rmSync(folder, { recursive: true, force: true });
  };
}

async function converse(socket: Socket, call: Call): Promise<void> {
  for await (const question of parseStream(frames, socket)) {
    const [protocol, name, args] = deserialize(question) as Question;
    try {
      if (protocol !== PROTOCOL) throw new ExpectedError('The running Tiffin is another version. Use its own command.');
      send(socket, { result: await call(name, args) });
    } catch (error) {
      send(socket, { error: describeError(error) });
    }
  }
}

/** Undefined if no Tiffin is running on the file. */
export async function connectControl(path: string): Promise<{ call: Call; close(): void } | undefined> {
  const folder = folderOf(path);
  if (ownerOf(folder, path) !== 'trusted') return undefined;
  let socket: Socket;
  try {
    const { address, release } = addressIn(folder);
    socket = connect(address);
    await once(socket, 'connect').finally(release);
  } catch (error) {
    if (errorCode(error) === 'ENOENT' || errorCode(error) === 'ECONNREFUSED') return undefined;
    if (errorCode(error) !== 'EACCES') throw error;
    throw new ExpectedError(`Only the user that runs Tiffin on ${path} may operate it.`);
  }
  const answers = parseStream(frames, socket)[Symbol.asyncIterator]();
  return {
    async call(name, args) {
      send(socket, [PROTOCOL, name, args]);
      const frame = await answers.next().catch(() => undefined);
      if (frame === undefined || frame.done) throw new ExpectedError('Tiffin stopped before it had answered.');
      const answer = deserialize(frame.value) as Answer;
      if ('error' in answer) throw new ExpectedError(answer.error);
      return answer.result;
    },
    close: () => socket.destroy(),
  };
}

function folderOf(path: string): string {
  return `${realpathSync(path)}.control`;
}

/** Where others can write, as in /tmp, anyone could make the folder and answer in Tiffin's place. */
function ownerOf(folder: string, path: string): 'nobody' | 'trusted' | 'stranger' {
  const found = lstatSync(folder, { throwIfNoEntry: false });
  if (found === undefined) return 'nobody';
  return [ROOT, process.geteuid?.(), statSync(path).uid].includes(found.uid) ? 'trusted' : 'stranger';
}

/** On Linux a socket's path is kept short, whatever the folder's length, by naming the folder through a descriptor. */
function addressIn(folder: string): { address: string; release: () => void } {
  const address = `${folder}/socket`;
  if (Buffer.byteLength(address) <= LONGEST_SOCKET_PATH) return { address, release: () => {} };
  if (process.platform !== 'linux') throw new ExpectedError(`the path ${address} is too long for a socket`);
  const descriptor = openSync(folder, 'r');
  return { address: `/proc/self/fd/${descriptor}/socket`, release: () => closeSync(descriptor) };
}

function send(socket: Socket, value: Question | Answer): void {
  const bytes = serialize(value);
  const length = Buffer.allocUnsafe(4);
  length.writeUInt32BE(bytes.length);
  socket.write(Buffer.concat([length, bytes]));
}

function* frames(input: ByteReader): Generator<Buffer | undefined, void> {
  while (yield* input.has(1)) yield yield* input.take((yield* input.take(4)).readUInt32BE());
}
