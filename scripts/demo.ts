/** `npm start`: a CSV that grows, through the buffer, into a SQLite table. `npm start rows` shows the latest rows. */
import { spawn } from 'node:child_process';
import { appendFileSync, existsSync, mkdirSync } from 'node:fs';
import { DatabaseSync } from 'node:sqlite';
import { fileURLToPath } from 'node:url';

const FOLDER = 'demo';
const CSV = `${FOLDER}/logs/oven.csv`;
const DATABASE = `${FOLDER}/readings.db`;
const ADDRESS = process.env.DEMO_ADDRESS ?? '127.0.0.1:4195';

const inProject = (path: string): string => fileURLToPath(new URL(`../${path}`, import.meta.url));

function showRows(): void {
  if (!existsSync(DATABASE)) return console.log('There are no rows yet. Run `npm start` first.');
  const database = new DatabaseSync(DATABASE, { readOnly: true, timeout: 5000 });
  console.table(database.prepare('SELECT rowid, id, value FROM readings ORDER BY rowid DESC LIMIT 10').all());
}

function runDemo(): void {
  mkdirSync(`${FOLDER}/logs`, { recursive: true });
  if (!existsSync(CSV)) appendFileSync(CSV, 'id,value\n');
  const oven = setInterval(() => {
    appendFileSync(CSV, `${new Date().toISOString()},${(180 + 15 * Math.sin(Date.now() / 10_000)).toFixed(1)}\n`);
  }, 200);

  console.log(`An oven appends a reading in °C to ${CSV} five times a second.
Tiffin follows it with config-examples/csv-to-sqlite.yaml, and inserts each in °F into ${DATABASE}.

  Rows     npm start rows   (in another terminal)
  Status   http://${ADDRESS}/
  Metrics  http://${ADDRESS}/metrics

Stop it with Ctrl-C. Started again, it goes on where it left off.
`);
  const args = [
    inProject('dist/cmd/tiffin.js'),
    'run',
    '-s',
    `http.address=${ADDRESS}`,
    inProject('config-examples/csv-to-sqlite.yaml'),
  ];
  const tiffin = spawn(process.execPath, args, { cwd: FOLDER, stdio: 'inherit' });
  // Ctrl-C reaches Tiffin from the terminal. A second signal would cut its shutdown short.
  process.on('SIGINT', () => {}).on('SIGTERM', () => tiffin.kill());
  tiffin.on('exit', (code) => {
    clearInterval(oven);
    process.exitCode = code ?? 1;
  });
}

if (process.argv[2] === 'rows') showRows();
else runDemo();
