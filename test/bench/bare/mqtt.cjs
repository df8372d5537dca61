/** Publishes each CSV row at QoS 1, as many at once as the broker allows. A packet is made before there is room for it. */
const { readFileSync } = require('node:fs');
const { connect } = require('node:net');
const { generate, parser } = require('mqtt-packet');

const { input, output } = JSON.parse(process.argv[2]);
const protocolVersion = output.mqtt.protocol_version === '3.1.1' ? 4 : 5;
const [header, ...rows] = readFileSync(input.csv.paths[0], 'latin1').split('\n').slice(0, -1);
const columns = header.split(',').map((name, at) => [name, at]);
const [sorted, sensor] = [columns.toSorted(([a], [b]) => a.localeCompare(b)), header.split(',').indexOf('sensor')];
const short = (number) => String.fromCharCode(number >> 8, number & 0xff);

/** Each is between 128 and 16,383 bytes long. */
function packetOf(row) {
  const cells = rows[row].split(',');
  const topic = output.mqtt.topic.replace(/\$.*/, cells[sensor]);
  const json = `{${sorted.map(([name, at]) => `"${name}":"${cells[at]}"`).join()}}`;
  const body = short(topic.length) + topic + short((row % 65_535) + 1) + (protocolVersion === 5 ? '\0' : '') + json;
  return String.fromCharCode(0x32, (body.length & 0x7f) | 0x80, body.length >> 7) + body;
}

const { hostname, port } = new URL(output.mqtt.urls[0]);
const socket = connect({ host: hostname, port: Number(port), noDelay: true });
const ready = [];
let [made, sent, confirmed, window] = [0, 0, 0, 0];
const answers = parser({ protocolVersion }).on('packet', ({ cmd, properties }) => {
  if (cmd === 'connack') window = properties?.receiveMaximum ?? 1000;
  else if (cmd === 'puback' && ++confirmed === rows.length) process.exit();
});
socket.write(generate({ cmd: 'connect', protocolVersion, clientId: 'bare', clean: true }));
socket.on('data', (chunk) => {
  answers.parse(chunk);
  const packets = ready.splice(0, window - (sent - confirmed));
  sent += packets.length;
  // With nothing to send, a ping keeps the broker from holding back its last answers.
  socket.write(packets.join('') || '\xc0\0', 'latin1');
  while (ready.length < window && made < rows.length) ready.push(packetOf(made++));
});
