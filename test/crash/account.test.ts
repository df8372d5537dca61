/**
 * Random pipelines of the real processors, buffers and routing outputs, with failing rows, outages and kills. Each row
 * must end in the one place that a simple model gives it.
 */
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { bufferSpace, range } from '../support/buffer.ts';
import { httpServer } from '../support/http.ts';
import { linesOf } from '../support/tiffin.ts';

const ROWS = range(48);
const PLACES = ['input', 'pre', 'pipeline', 'output', 'batching'] as const;

const step = fc.record({
  kind: fc.constantFrom('fail', 'fail', 'look up', 'filter', 'catch', 'dedupe'),
  every: fc.integer({ min: 3, max: 11 }),
  inside: fc.constantFrom('', '', 'try', 'for_each', 'processors', 'switch', 'parallel', 'resource'),
  place: fc.constantFrom(...PLACES),
});
const plan = fc.record({
  steps: fc
    .array(step, { minLength: 2, maxLength: 7 })
    .map((steps) => PLACES.flatMap((place) => steps.filter((each) => each.place === place))),
  buffer: fc.constantFrom('none', 'memory', 'sqlite', 'sqlite'),
  route: fc.constantFrom('file', 'fan_out', 'fallback', 'switch', 'retry', 'buffered'),
  batchSize: fc.constantFrom(1, 1, 5, 48),
  archives: fc.boolean(),
  /** The look-up server fails these requests, counted from the first. */
  outages: fc.uniqueArray(fc.nat(60), { maxLength: 5 }),
  killAfterMs: fc.option(fc.integer({ min: 100, max: 700 }), { freq: 2, nil: undefined }),
});
type Plan = typeof plan extends fc.Arbitrary<infer T> ? T : never;

function processorFor({ kind, every }: Plan['steps'][number], at: number, url: string, isMended: boolean) {
  const isHit = `this.n % ${every} == 0`;
  if (kind === 'fail')
    return { mapping: `root = this\nroot.s${at} = if ${isHit} && ${!isMended} { throw("no") } else { true }` };
  if (kind === 'filter') return { label: `filter${at}`, mapping: `root = if ${isHit} { deleted() }` };
  if (kind === 'catch')
    return { switch: [{ check: isHit, processors: [{ catch: [{ mutation: 'root.caught = true' }] }] }] };
  if (kind === 'dedupe') return { dedupe: { cache: 'seen', key: `${at} \${! this.n }` } };
  return { branch: { processors: [{ http: { url, retries: 0 } }], result_map: `root.s${at} = true` } };
}

function configFor({ steps, buffer, route, batchSize, archives }: Plan, url: string, isMended: boolean) {
  const processor_resources: object[] = [];
  const wrapped = steps.map((each, at) => {
    const processor = processorFor(each, at, url, isMended);
    const processors = [processor];
    if (each.inside === 'resource') processor_resources.push({ label: `r${at}`, processors });
    const wrappers = { switch: [{ processors }], parallel: { processors }, resource: `r${at}` };
    return each.inside === '' ? processor : { [each.inside]: wrappers[each.inside] ?? processors };
  });
  const at = (place: string) => wrapped.filter((_, index) => steps[index]!.place === place);
  const file = { label: 'rows', file: { path: 'rows' } };
  const routes = {
    file,
    fan_out: { broker: { outputs: [file, { file: { path: 'copy' } }] } },
    fallback: { fallback: [{ file: { path: 'a.csv/is-no-folder' } }, file] },
    switch: { switch: { cases: [{ check: 'false', output: { drop: {} } }, { output: file }] } },
    retry: { retry: { output: file } },
    buffered: { buffered: { path: 'queue.db', output: file } },
  };
  const batching = {
    count: 4,
    period: '20ms',
    processors: [...at('batching'), ...(archives ? [{ label: 'joined', archive: { format: 'lines' } }] : [])],
  };
  const isStored = buffer === 'sqlite';
  return {
    input: {
      csv_tail: { paths: ['a.csv'], follow: false, batch_count: batchSize, columns: { n: 'integer' } },
      processors: [...at('input'), ...(isStored ? [] : at('pre'))],
    },
    buffer: { [buffer]: isStored ? { path: 'store.db', pre_processors: at('pre') } : {} },
    state: { path: 'store.db' },
    pipeline: { processors: at('pipeline') },
    output: { broker: { outputs: [routes[route]], batching }, processors: at('output') },
    processor_resources,
    cache_resources: [{ label: 'seen', memory: {} }],
    metrics: { prometheus: { file_output_path: 'metrics' } },
  };
}

/** Undefined where a `catch` may see an outage, which depends on timing. */
function fateOf(n: number, steps: Plan['steps'], isMended: boolean) {
  const hits = steps.filter(({ every }) => n % every === 0);
  if (hits.some(({ kind }) => kind === 'catch') && steps.some(({ kind }) => kind === 'look up')) return undefined;
  let isFlagged = false;
  for (const { kind, inside } of hits) {
    if (isFlagged && inside === 'try') continue;
    if (kind === 'filter') return isFlagged ? 'set aside' : 'dropped';
    isFlagged = kind === 'fail' ? !isMended : isFlagged && kind !== 'catch';
  }
  return isFlagged ? 'set aside' : 'delivered';
}

async function check(given: Plan) {
  const { steps, outages, killAfterMs } = given;
  let requests = 0;
  const { url } = await httpServer((_, response) =>
    response.writeHead(outages.includes(requests++) ? 503 : 200).end('1'),
  );
  const space = bufferSpace({ 'a.csv': `n,card\n${ROWS.map((n) => `${n},x\n`).join('')}` });
  const metric = (name: string, label = '') =>
    linesOf(space.read('metrics'))
      .filter((line) => line.startsWith(`${name}{`) && line.includes(`label="${label}`))
      .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);

  async function account(isMended: boolean) {
    const rows = space.lines('rows').map((line) => JSON.parse(line));
    const delivered = rows.map(({ n }) => n as number);
    const letters = await space.json('dead', 'show', 'store.db');
    const setAside = letters.flatMap(({ batch }) => batch.map(({ payload }) => JSON.parse(payload).n as number));
    const marks = steps.flatMap(({ kind }, at) => (kind === 'fail' || kind === 'look up' ? [`s${at}`] : []));
    for (const row of rows)
      if (!row.caught) expect(Object.keys(row), `row ${row.n}`).toEqual(expect.arrayContaining(marks));
    for (const n of ROWS) {
      const places = [delivered.includes(n) && 'delivered', setAside.includes(n) && 'set aside'].filter(Boolean);
      const [first, now] = [fateOf(n, steps, false), fateOf(n, steps, isMended)];
      const fate = first === 'set aside' ? now : first;
      if (fate !== undefined) expect(places, `row ${n}`).toEqual(fate === 'dropped' ? [] : [fate]);
      else if (!steps.some(({ kind, every }) => kind === 'filter' && n % every === 0))
        expect(places, `row ${n}`).not.toEqual([]);
    }
    if (given.route === 'fan_out')
      expect(new Set(space.lines('copy').map((line) => JSON.parse(line).n))).toEqual(new Set(delivered));
    return { delivered, setAside };
  }

  if (killAfterMs !== undefined) {
    const doomed = space.start(configFor(given, url, false));
    await new Promise((wake) => setTimeout(wake, killAfterMs));
    await doomed.stop('SIGKILL');
  }
  const { code, log } = await space.run(configFor(given, url, false));
  expect(log).toContain('is running');
  const { delivered, setAside } = await account(false);
  if (killAfterMs === undefined) {
    expect(code, log).toBe(setAside.length > 0 ? 1 : 0);
    expect(new Set([...delivered, ...setAside]).size).toBe(delivered.length + setAside.length);
    if (!steps.some(({ kind }) => kind === 'catch')) expect(delivered).toEqual(delivered.toSorted((a, b) => a - b));
    const sent = given.archives ? metric('processor_received', 'joined') : metric('output_sent', 'rows');
    expect([metric('input_received'), sent, metric('buffer_messages_set_aside')]).toEqual([
      ROWS.length,
      delivered.length,
      setAside.length,
    ]);
    const dropped = metric('processor_received', 'filter') - metric('processor_sent', 'filter');
    // Where a catch may come, a failed row meets the filters, and one that they drop is set aside all the same.
    const matcher = steps.some(({ kind }) => kind === 'catch') ? 'toBeGreaterThanOrEqual' : 'toBe';
    expect(sent + setAside.length + dropped)[matcher](ROWS.length);
  }

  await space.json('dead', 'replay', 'store.db', '--all');
  const mended = await space.run(configFor(given, url, true));
  expect([mended.code, (await account(true)).setAside], mended.log).toEqual([0, []]);
  expect(await space.status('store.db')).toMatchObject({ messages: 0 });
}

test(
  'every row is delivered as the config asks, set aside, or dropped on purpose',
  { timeout: 3_600_000 },
  async () => {
    const { TIFFIN_PIPELINES = 6, TIFFIN_SEED = 1 } = process.env;
    await fc.assert(fc.property(plan, check), {
      seed: Number(TIFFIN_SEED),
      numRuns: Number(TIFFIN_PIPELINES),
      endOnFailure: true,
      timeout: 60_000,
    });
  },
);
