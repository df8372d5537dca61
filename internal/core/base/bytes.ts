/** A Buffer over the same memory. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/** Below this length, a loop beats a call into Node's native encoder. */
export const SHORT_TEXT = 48;

/** A growing buffer for building one write out of many pieces. */
export class ByteWriter {
  buffer: Buffer;
  length = 0;
  private wordView: DataView | undefined;

  constructor(capacity: number = 1024) {
    this.buffer = Buffer.allocUnsafe(capacity);
  }

  /** Makes room for `count` more bytes, which the caller may then store into the returned buffer itself. */
  reserve(count: number): Buffer {
    if (this.length + count > this.buffer.length) {
      const larger = Buffer.allocUnsafe(Math.max(this.buffer.length * 2, this.length + count));
      this.buffer.copy(larger, 0, 0, this.length);
      this.buffer = larger;
      this.wordView = undefined;
    }
    return this.buffer;
  }

  /** The same memory as `buffer`, for storing several bytes at once. */
  get words(): DataView {
    return (this.wordView ??= new DataView(this.buffer.buffer, this.buffer.byteOffset, this.buffer.length));
  }

  byte(value: number): void {
    this.reserve(1)[this.length++] = value;
  }

  bytes(bytes: Uint8Array): void {
    this.reserve(bytes.length).set(bytes, this.length);
    this.length += bytes.length;
  }

  text(text: string): void {
    const buffer = this.reserve(text.length * 3);
    if (text.length < SHORT_TEXT) {
      let end = this.length;
      let seen = 0;
      for (let index = 0; index < text.length; index++) {
        const code = text.charCodeAt(index);
        seen |= code;
        buffer[end++] = code;
      }
      if (seen < 0x80) {
        this.length = end;
        return;
      }
    }
    this.length += buffer.write(text, this.length);
  }

  /** What has been written. It shares the writer's memory, so it is valid until `length` is set back. */
  view(): Buffer {
    return this.buffer.subarray(0, this.length);
  }
}
