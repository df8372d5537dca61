/** The checksums of LZ4 and Zstandard frames. The xxhash-wasm package cannot be loaded synchronously. */

const NOTHING = Buffer.alloc(0);

function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

const A1 = 0x9e3779b1 | 0;
const A2 = 0x85ebca77 | 0;
const A3 = 0xc2b2ae3d | 0;
const A4 = 0x27d4eb2f;
const A5 = 0x165667b1;

function rotate32(value: number, bits: number): number {
  return (value << bits) | (value >>> (32 - bits));
}

function round32(lane: number, word: number): number {
  return Math.imul(rotate32((lane + Math.imul(word, A2)) | 0, 13), A1);
}

export class Xxh32 {
  private a = (A1 + A2) | 0;
  private b = A2;
  private c = 0;
  private d = -A1;
  private rest: Buffer = NOTHING;
  private length = 0;

  update(bytes: Buffer): this {
    this.length += bytes.length;
    const data = this.rest.length === 0 ? bytes : Buffer.concat([this.rest, bytes]);
    const end = data.length - (data.length % 16);
    this.rest = end === 0 ? data : data.subarray(end);
    if (end === 0) return this;
    const view = viewOf(data);
    let { a, b, c, d } = this;
    for (let at = 0; at < end; at += 16) {
      a = round32(a, view.getInt32(at, true));
      b = round32(b, view.getInt32(at + 4, true));
      c = round32(c, view.getInt32(at + 8, true));
      d = round32(d, view.getInt32(at + 12, true));
    }
    [this.a, this.b, this.c, this.d] = [a, b, c, d];
    return this;
  }

  digest(): number {
    const { a, b, c, d, rest, length } = this;
    let hash = ((length < 16 ? A5 : rotate32(a, 1) + rotate32(b, 7) + rotate32(c, 12) + rotate32(d, 18)) + length) | 0;
    let at = 0;
    for (; at + 4 <= rest.length; at += 4)
      hash = Math.imul(rotate32(hash + Math.imul(rest.readInt32LE(at), A3), 17), A4);
    for (; at < rest.length; at++) hash = Math.imul(rotate32(hash + Math.imul(rest[at]!, A5), 11), A1);
    hash = Math.imul(hash ^ (hash >>> 15), A2);
    hash = Math.imul(hash ^ (hash >>> 13), A3);
    return (hash ^ (hash >>> 16)) >>> 0;
  }
}

const B1 = 0x9e3779b185ebca87n;
const B2 = 0xc2b2ae3d27d4eb4fn;
const B3 = 0x165667b19e3779f9n;
const B4 = 0x85ebca77c2b2ae63n;
const B5 = 0x27d4eb2f165667c5n;

/** V8 keeps BigInt arithmetic in machine words wherever each result is cut to 64 bits. */
function word(value: bigint): bigint {
  return BigInt.asUintN(64, value);
}

function rotate64(value: bigint, bits: bigint): bigint {
  return word(value << bits) | (value >> (64n - bits));
}

function round64(lane: bigint, input: bigint): bigint {
  const sum = BigInt.asUintN(64, lane + input * 0xc2b2ae3d27d4eb4fn);
  return BigInt.asUintN(64, ((sum << 31n) | (sum >> 33n)) * 0x9e3779b185ebca87n);
}

export class Xxh64 {
  private readonly lanes = BigUint64Array.of(B1 + B2, B2, 0n, -B1);
  private rest: Buffer = NOTHING;
  private length = 0;

  update(bytes: Buffer): this {
    this.length += bytes.length;
    const data = this.rest.length === 0 ? bytes : Buffer.concat([this.rest, bytes]);
    const end = data.length - (data.length % 32);
    const view = viewOf(data);
    const { lanes } = this;
    for (let at = 0; at < end; at += 8)
      lanes[(at >> 3) & 3] = round64(lanes[(at >> 3) & 3]!, view.getBigUint64(at, true));
    this.rest = data.subarray(end);
    return this;
  }

  digest(): bigint {
    const { rest, length } = this;
    let hash = word((length < 32 ? B5 : this.mergedLanes()) + BigInt(length));
    let at = 0;
    for (; at + 8 <= rest.length; at += 8)
      hash = word(rotate64(hash ^ round64(0n, rest.readBigUInt64LE(at)), 27n) * B1 + B4);
    for (; at + 4 <= rest.length; at += 4)
      hash = word(rotate64(hash ^ word(BigInt(rest.readUInt32LE(at)) * B1), 23n) * B2 + B3);
    for (; at < rest.length; at++) hash = word(rotate64(hash ^ word(BigInt(rest[at]!) * B5), 11n) * B1);
    hash = word((hash ^ (hash >> 33n)) * B2);
    hash = word((hash ^ (hash >> 29n)) * B3);
    return hash ^ (hash >> 32n);
  }

  private mergedLanes(): bigint {
    const { lanes } = this;
    let hash = word(
      rotate64(lanes[0]!, 1n) + rotate64(lanes[1]!, 7n) + rotate64(lanes[2]!, 12n) + rotate64(lanes[3]!, 18n),
    );
    for (const lane of lanes) hash = word((hash ^ round64(0n, lane)) * B1 + B4);
    return hash;
  }
}
