/** Posts each line with undici's lowest interface: in order for an output, and one for each core for a processor. */
const { readFileSync, writeFileSync } = require('node:fs');
const { Client } = require('undici');

const { input, pipeline, output } = JSON.parse(process.argv[2]);
const { url } = output.http_client ?? pipeline.processors[0].http;
const lines = readFileSync(input.file.paths[0], 'latin1').split('\n').slice(0, -1);
let answers = '';

function postNext(client) {
  if (lines.length === 0) return void client.close();
  client.dispatch(
    { path: '/', method: 'POST', body: lines.pop() },
    {
      onRequestStart() {},
      onResponseStart() {},
      onResponseData: (_, chunk) => void (answers += chunk),
      onResponseEnd: () => ((answers += '\n'), postNext(client)),
      onResponseError: (_, error) => console.error(error),
    },
  );
}
for (let lane = pipeline ? require('node:os').availableParallelism() : 1; lane > 0; lane--) postNext(new Client(url));
process.on('exit', () => writeFileSync('out', answers));
