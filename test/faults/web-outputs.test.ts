import { outputFaults, runThoseAlone } from '../support/faults/outputs.ts';
import { httpDestination, socketDestination, webSocketDestination } from '../support/faults/web.ts';

const HTTP = { canBePicky: true, canRefuseAll: true };

outputFaults('http_client', { ...HTTP, window: 1 }, async () => {
  const { http_client, ...rig } = await httpDestination(500, 500);
  return { ...rig, output: { http_client } };
});

outputFaults('http_client (64 in flight)', { ...HTTP, window: 64, unordered: true }, async () => {
  const { http_client, ...rig } = await httpDestination(422, 400);
  return { ...rig, output: { http_client: { ...http_client, max_in_flight: 64 } } };
});

outputFaults('websocket', {}, async () => {
  const rig = await webSocketDestination();
  return { ...rig, output: { websocket: { url: `ws://${rig.relay.address}/` } } };
});

outputFaults('socket', { unconfirmed: true }, async () => {
  const rig = await socketDestination();
  return { ...rig, output: { socket: { network: 'tcp', address: rig.relay.address } } };
});

runThoseAlone();
