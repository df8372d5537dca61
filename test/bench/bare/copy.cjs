/** Copies the input to the output in synced writes, and looks at none of it. */
const { openSync, readSync, writeSync } = require('node:fs');

const { input } = JSON.parse(process.argv[2]);
const [from, to] = [openSync((input.batched?.child ?? input).file.paths[0]), openSync('out', 'as')];
const chunk = Buffer.allocUnsafe(4 << 20);
for (let length; (length = readSync(from, chunk)) > 0;) writeSync(to, chunk, 0, length);
