/** Pipes each line through `cat`, one at a time for each core. */
const { execFile } = require('node:child_process');
const { appendFileSync, readFileSync } = require('node:fs');

const lines = readFileSync(JSON.parse(process.argv[2]).input.file.paths[0], 'latin1').split('\n').slice(0, -1);
function runNext() {
  if (lines.length === 0) return;
  execFile('cat', (_, text) => (appendFileSync('out', `${text}\n`), runNext())).stdin.end(lines.pop());
}
for (let lane = require('node:os').availableParallelism(); lane > 0; lane--) runNext();
