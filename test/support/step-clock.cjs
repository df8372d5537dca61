/** Preloaded into Tiffin: its wall clock is ahead by the milliseconds in the file that CLOCK_OFFSET names. */
const { existsSync, readFileSync } = require('node:fs');

const file = process.env.CLOCK_OFFSET;
const realNow = Date.now;
let offset = 0;

function look() {
  // The file is empty for a moment while it is written.
  const text = existsSync(file) ? readFileSync(file, 'utf8') : '';
  if (text !== '') offset = Number(text);
}

Date.now = () => realNow() + offset;
globalThis.Date = new Proxy(Date, {
  construct: (real, args, target) => Reflect.construct(real, args.length === 0 ? [Date.now()] : args, target),
});
look();
setInterval(look, 20).unref();
