/** libzstd as WebAssembly. The package's own functions start asynchronously and allocate whatever a frame asks for. */
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { Refusal } from '../../core/base/errors.ts';

interface Library {
  HEAPU8: Uint8Array;
  /** Emscripten's hook for a caller that instantiates the module itself. */
  instantiateWasm(imports: object, done: (instance: object) => void): void;
  init(): void;
  _malloc(size: number): number;
  _free(address: number): void;
  _ZSTD_createCCtx(): number;
  _ZSTD_createDCtx(): number;
  _ZSTD_compressBound(size: number): number;
  _ZSTD_compress_usingDict(...parameters: number[]): number;
  _ZSTD_decompress_usingDict(...parameters: number[]): number;
}

declare const WebAssembly: {
  Module: new (code: Uint8Array) => object;
  Instance: new (module: object, imports: object) => object;
};

/** From zstd_errors.h. A function returns one of these, negated, in place of a size. */
const CHECKSUM_WRONG = 22;
const DESTINATION_TOO_SMALL = 70;

export class Zstd {
  private readonly library = loadLibrary();
  private readonly compressor = this.library._ZSTD_createCCtx();
  private readonly decompressor = this.library._ZSTD_createDCtx();

  /** One frame with no checksum, followed by `spare` bytes for the caller to fill. */
  compress(bytes: Buffer, level: number, spare: number): Buffer {
    const { library } = this;
    const room = library._ZSTD_compressBound(bytes.length) + spare;
    return this.withMemory(bytes, room, (from, to) => {
      const size = library._ZSTD_compress_usingDict(this.compressor, to, room, from, bytes.length, 0, 0, level);
      if (size < 0) throw new Refusal(`zstd failed with error ${-size}`);
      return Buffer.from(library.HEAPU8.subarray(to, to + size + spare));
    });
  }

  /** Undefined if the result needs more than `room` bytes. */
  decompress(bytes: Buffer, room: number): Buffer | undefined {
    const { library } = this;
    return this.withMemory(bytes, room, (from, to) => {
      const size = library._ZSTD_decompress_usingDict(this.decompressor, to, room, from, bytes.length, 0, 0);
      if (size === -DESTINATION_TOO_SMALL) return undefined;
      if (size < 0) throw new Refusal(size === -CHECKSUM_WRONG ? 'invalid checksum' : 'corrupt input');
      return Buffer.from(library.HEAPU8.subarray(to, to + size));
    });
  }

  private withMemory<T>(input: Buffer, room: number, use: (from: number, to: number) => T): T {
    const size = input.length + room + 1;
    const address = size < 2 ** 31 ? this.library._malloc(size) : 0;
    if (address === 0) throw new Refusal('the data and its compressed form are larger than 2 GiB');
    try {
      this.library.HEAPU8.set(input, address);
      return use(address, address + input.length);
    } finally {
      this.library._free(address);
    }
  }
}

function loadLibrary(): Library {
  const load = createRequire(import.meta.url);
  const folder = dirname(load.resolve('@bokuweb/zstd-wasm'));
  const library = (load(join(folder, 'zstd.js')) as { Module: Library }).Module;
  const code = new WebAssembly.Module(readFileSync(join(folder, 'zstd.wasm')));
  library.instantiateWasm = (imports, done) => done(new WebAssembly.Instance(code, imports));
  library.init();
  return library;
}
