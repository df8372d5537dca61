/** Writes each line to a file of its own, 64 at a time: synced, then renamed into place. */
const { closeSync, fdatasync, openSync, readFileSync, renameSync, writeSync } = require('node:fs');
const sync = require('node:util').promisify(fdatasync);

const lines = readFileSync(JSON.parse(process.argv[2]).input.file.paths[0], 'latin1').split('\n').slice(0, -1);
let next = 0;
async function writeSome() {
  for (let id; (id = next++) < lines.length;) {
    const file = openSync(`kept/.${id}`, 'wx');
    writeSync(file, lines[id]);
    await sync(file);
    renameSync(`kept/.${id}`, `kept/${id}`);
    closeSync(file);
  }
}
for (let lane = 0; lane < 64; lane++) void writeSome();
