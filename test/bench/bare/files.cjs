/** Writes each line to a file of its own, 64 at a time, and syncs it. One that replaces is then renamed into place. */
const { closeSync, fdatasync, fsyncSync, openSync, readFileSync, renameSync, writeSync } = require('node:fs');
const sync = require('node:util').promisify(fdatasync);

const { input, output } = JSON.parse(process.argv[2]);
const replaces = output.file?.codec !== 'lines';
const lines = readFileSync(input.file.paths[0], 'latin1').split('\n').slice(0, -1);
let next = 0;
async function writeSome() {
  for (let id; (id = next++) < lines.length;) {
    const file = openSync(replaces ? `kept/.${id}` : `kept/${id}`, 'wx');
    writeSync(file, lines[id]);
    await sync(file);
    if (replaces) renameSync(`kept/.${id}`, `kept/${id}`);
    closeSync(file);
  }
}
void Promise.all(Array.from({ length: 64 }, writeSome)).then(() => fsyncSync(openSync('kept', 'r')));
