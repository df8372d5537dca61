/** Preloaded into Tiffin: its timers and its monotonic clock run CLOCK_SPEED times as fast. */
const timers = require('node:timers');
const promised = require('node:timers/promises');

const speed = Number(process.env.CLOCK_SPEED);
const realNow = performance.now.bind(performance);
performance.now = () => realNow() * speed;

for (const name of ['setTimeout', 'setInterval']) {
  const real = timers[name];
  globalThis[name] = timers[name] = (callback, ms, ...rest) => real(callback, ms / speed, ...rest);
}
const realSleep = promised.setTimeout;
promised.setTimeout = (ms, ...rest) => realSleep(ms / speed, ...rest);

// AMQP's heartbeats are agreed with a server, whose clock is not fast.
require('../../../node_modules/amqplib/lib/heartbeat.js').UNITS_TO_MS *= speed;
