/** Compresses and decompresses each line on Node's own threads. */
const { openSync, readFileSync, writeSync } = require('node:fs');
const zlib = require('node:zlib');

const { input, pipeline } = JSON.parse(process.argv[2]);
const [pack, unpack] = {
  gzip: [zlib.gzip, zlib.gunzip],
  zlib: [zlib.deflate, zlib.inflate],
  flate: [zlib.deflateRaw, zlib.inflateRaw],
}[pipeline.processors[0].compress.algorithm];
const [bytes, out] = [readFileSync(input.file.paths[0]), openSync('out', 'a')];
let at = 0;
function convertNext() {
  if (at === bytes.length) return;
  const line = bytes.subarray(at, (at = bytes.indexOf(0x0a, at) + 1));
  pack(line, (_, packed) =>
    unpack(packed, { chunkSize: 1 << 15 }, (_, plain) => (writeSync(out, plain), convertNext())),
  );
}
for (let lane = 0; lane < 16; lane++) convertNext();
