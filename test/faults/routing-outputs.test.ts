import { outputFaults, runThoseAlone } from '../support/faults/outputs.ts';
import { httpDestination } from '../support/faults/web.ts';

const OVER_HTTP = { canBePicky: true, canRefuseAll: true, window: 1 };

// Each of these only passes messages and answers on, so they go through the suite one inside another.
outputFaults('broker, switch, retry, reject_errored, resource', OVER_HTTP, async () => {
  const { http_client, ...rig } = await httpDestination(500);
  const retry = { output: { reject_errored: { resource: 'far' } } };
  const output = { broker: { outputs: [{ switch: { cases: [{ check: 'true', output: { retry } }] } }] } };
  return { ...rig, output, config: { output_resources: [{ label: 'far', http_client }] } };
});

outputFaults('fallback, drop_on', { ...OVER_HTTP, longRun: 3 }, async () => {
  const { http_client, ...rig } = await httpDestination(500);
  const drop_on = { error_patterns: ['something else'], output: { http_client } };
  return { ...rig, output: { fallback: [{ drop_on }] } };
});

outputFaults('buffered', { ...OVER_HTTP, queue: 'queue.db' }, async () => {
  const { http_client, ...rig } = await httpDestination(500);
  return { ...rig, output: { buffered: { path: 'queue.db', output: { http_client } } } };
});

outputFaults('inproc', { ...OVER_HTTP, canBePicky: false }, async () => {
  const { http_client, ...rig } = await httpDestination(500);
  return { ...rig, output: { inproc: 'onward' }, nextStream: { input: { inproc: 'onward' }, output: { http_client } } };
});

runThoseAlone();
