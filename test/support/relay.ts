/** Stands between Tiffin and a server on loopback, so that a test can break or slow the connection. */
import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { onTestFinished } from './cleanup.ts';
import { freePort, HOST } from './servers/process.ts';

export interface Shape {
  /** Each way, for all connections together. */
  readonly bytesPerSecond: number;
  readonly roundTripMs: number;
  /** How much it takes in before it stops reading. A sender cannot see how far those bytes have got. */
  readonly bufferBytes: number;
}

const PACKET_BYTES = 1400;

/** One direction of a slow link. Packets arrive in the order that they were put on it. */
function slowWay({ bytesPerSecond, roundTripMs, bufferBytes }: Shape) {
  const packets: { at: number; bytes: number; deliver: () => void }[] = [];
  const paused = new Set<Socket>();
  const way = { held: 0, carried: 0, firstAt: 0, lastAt: 0, put };
  let freeAt = 0;

  function arrive() {
    while (packets.length > 0 && packets[0]!.at <= performance.now()) {
      const { bytes, deliver } = packets.shift()!;
      way.held -= bytes;
      way.carried += bytes;
      way.lastAt = performance.now();
      deliver();
    }
    if (way.held < bufferBytes) for (const socket of paused) if (paused.delete(socket)) socket.resume();
    if (packets.length > 0) setTimeout(arrive, Math.max(0, packets[0]!.at - performance.now())).unref();
  }

  function put(from: Socket, bytes: number, deliver: () => void) {
    way.firstAt ||= performance.now();
    freeAt = Math.max(freeAt, performance.now()) + (1000 * bytes) / bytesPerSecond;
    if (packets.push({ at: freeAt + roundTripMs / 2, bytes, deliver }) === 1) arrive();
    if ((way.held += bytes) >= bufferBytes) paused.add(from.pause());
  }
  return way;
}

export async function relayTo(port: number) {
  const pairs = new Set<{ client: Socket; server: Socket; isSilent: boolean }>();
  let mode: 'open' | 'stalled' | 'losing' | 'losing answers' | 'silent' = 'open';
  let ways: Record<'up' | 'down', ReturnType<typeof slowWay>> | undefined;
  let connections = 0;
  let bytesLost = 0;

  const relay = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    const server = connect({ port, host: HOST, allowHalfOpen: true, noDelay: true });
    const pair = { client, server, isSilent: mode === 'silent' };
    pairs.add(pair);
    connections++;

    function pass(from: Socket, to: Socket, way: 'up' | 'down') {
      const inTurn = (bytes: number, deliver: () => void) => {
        const unlessSilent = () => pair.isSilent || deliver();
        if (ways) ways[way].put(from, bytes, unlessSilent);
        else unlessSilent();
      };
      from.on('data', (chunk) => {
        if (pair.isSilent || mode === (way === 'up' ? 'losing' : 'losing answers')) bytesLost += chunk.length;
        else if (ways) inPackets(chunk);
        else if (!to.write(chunk)) from.pause();
      });
      const inPackets = (chunk: Buffer) => {
        for (let start = 0; start < chunk.length; start += PACKET_BYTES) {
          const packet = chunk.subarray(start, start + PACKET_BYTES);
          inTurn(packet.length, () => to.write(packet));
        }
      };
      to.on('drain', () => (way === 'up' && mode === 'stalled') || from.resume());
      from.on('end', () => inTurn(0, () => to.end())).on('error', () => inTurn(0, () => to.destroy()));
    }
    pass(client, server, 'up');
    pass(server, client, 'down');
    if (mode === 'stalled') client.pause();
    server.on('close', () => client.destroyed && pairs.delete(pair));
  });
  const ownPort = await freePort();
  await once(relay.listen(ownPort, HOST), 'listening');

  function open() {
    if (!relay.listening) relay.listen(ownPort, HOST);
    mode = 'open';
    for (const { client } of pairs) client.resume();
  }

  function breakAll(end: (socket: Socket) => void) {
    for (const { client, server } of pairs) for (const socket of [client, server]) end(socket);
    pairs.clear();
    open();
  }

  /** Closes every connection, and lets new ones through. */
  const cut = () => breakAll((socket) => socket.destroy());

  onTestFinished(() => {
    cut();
    relay.close();
  });
  return {
    port: ownPort,
    address: `${HOST}:${ownPort}`,
    open,
    cut,
    /** As `cut`, with a TCP reset. */
    reset: () => breakAll((socket) => (socket.readyState === 'open' ? socket.resetAndDestroy() : socket.destroy())),
    /** Stops reading what clients send. */
    stall() {
      mode = 'stalled';
      for (const { client } of pairs) client.pause();
    },
    /** Throws away what clients send, until `cut`. */
    lose: () => void (mode = 'losing'),
    /** Throws away what the server answers, until `cut`. */
    loseAnswers: () => void (mode = 'losing answers'),
    /** The connections that there are, or are made before `open`, never carry anything again, not even their end. */
    silence() {
      mode = 'silent';
      for (const pair of pairs) pair.isSilent = true;
    },
    /** Refuses new connections, until `open`. */
    refuse: () => void relay.close(),
    slowDown: (shape: Shape) => void (ways = { up: slowWay(shape), down: slowWay(shape) }),
    /** Since `slowDown`: the bytes carried one way, and the time from the first to the last. */
    traffic: (way: 'up' | 'down') => ({ bytes: ways![way].carried, ms: ways![way].lastAt - ways![way].firstAt }),
    connections: () => connections,
    bytesLost: () => bytesLost,
  };
}

export type Relay = Awaited<ReturnType<typeof relayTo>>;
