import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { reading, readingsJson, throughProcessors, writeLines } from '../data.ts';
import type { Bench, Job, Workload } from '../workload.ts';

const BATCH = 100;

/** A reading with a hundred more inside it: about 20 kB. */
const largeJson = (bench: Bench) =>
  writeLines(bench, 'large.jsonl', (row) =>
    JSON.stringify({ ...reading(row), history: Array.from({ length: 100 }, (_, age) => reading(row + age)) }),
  );

interface Options {
  /** Fewer rows, for a job that is slow in either program. */
  share?: number;
  largeShare?: number;
  /** Whether messages come in batches. */
  batched?: boolean;
  /** Lines out for each row in. */
  yields?: number;
  config?: object;
  /** As in `Workload`, for each size. */
  bare?: { small?: string; large?: string };
  job?: (bench: Bench, path: string) => Partial<Job>;
}

/** The same job on small and on large messages. */
function both(name: string, processors: object[], options: Options = {}): Workload[] {
  const { share = 1, largeShare = share, batched = false, yields = 1, config = {}, bare, job } = options;
  const sizes = [
    ['small', 400_000 * share, readingsJson],
    ['large', 8_000 * largeShare, largeJson],
  ] as const;
  return sizes.map(([size, rows, write]) => ({
    name: `${name}, ${size}`,
    rows,
    bare: bare?.[size],
    prepare(bench) {
      const path = write(bench);
      const plain = throughProcessors(path, processors, config).config as { input: object };
      const input = batched ? { batched: { child: plain.input, policy: { count: BATCH } } } : plain.input;
      return { config: { ...plain, input }, expected: Math.round(bench.rows * yields), ...job?.(bench, path) };
    },
  }));
}

/** For a job that leaves large payloads as they are. */
const bare = { large: 'copy' };

const tag = { mapping: 'meta tagged = true' };
const convert = { mapping: 'root = this.value * 2' };
const isAlarm = 'this.status == "alarm"';
const branch = (from: string, to: string) => ({
  request_map: `root = this.${from}`,
  processors: [{ mapping: 'root = this + 1' }],
  result_map: `root.${to} = this`,
});

const ID = '${! this.id }';
const withCache = (cache: object, ...others: object[]) => ({
  cache_resources: [{ label: 'kept', ...cache }, ...others],
});
const inMemory = withCache({ memory: {} });
const setAndGet = [
  { cache: { resource: 'kept', operator: 'set', key: ID, value: '${! content() }' } },
  { cache: { resource: 'kept', operator: 'get', key: ID } },
];
const levels = ['near', 'far'].map((label) => ({ label, lru: {} }));

const compression = ['gzip', 'zlib', 'flate', 'snappy', 'lz4', 'zstd'].flatMap((algorithm) =>
  both(`compress and decompress ${algorithm}`, [{ compress: { algorithm } }, { decompress: { algorithm } }], {
    share: ['snappy', 'lz4'].includes(algorithm) ? 1 : 0.05,
    largeShare: 1,
    bare: { gzip: { large: 'zlib' }, zlib: { large: 'zlib' }, flate: { large: 'zlib' } }[algorithm] ?? bare,
  }),
);

const archives = ['binary', 'lines', 'json_array', 'tar', 'zip'].flatMap((format) =>
  both(`archive and unarchive ${format}`, [{ archive: { format, path: 'row.json' } }, { unarchive: { format } }], {
    batched: true,
    share: format === 'zip' ? 0.25 : 1,
    bare: format === 'json_array' ? {} : bare,
  }),
);

function bzip2File(_: Bench, path: string): Partial<Job> {
  execFileSync('bzip2', [path]);
  const processors = [
    { decompress: { algorithm: 'bzip2' } },
    { unarchive: { format: 'lines' } },
    { select_parts: { parts: [0] } },
  ];
  const input = { file: { paths: [`${path}.bz2`], scanner: { to_the_end: {} } } };
  return { config: { ...(throughProcessors(path, processors).config as object), input }, expected: 1 };
}

/** Timed alone: Bento drops windows when it falls behind, and otherwise spends its time waiting for the clock. */
const windowed = { buffer: { system_window: { size: '100ms', allowed_lateness: '50ms' } } };

export default [
  ...compression,
  ...both('decompress bzip2', [], { share: 0.25, job: bzip2File }),
  ...archives,
  ...both(
    'try and catch',
    [{ try: [convert, { mapping: 'root = if this < 100 { throw("low") }' }] }, { catch: [tag] }],
    {
      config: { logger: { level: 'NONE' } },
    },
  ),
  ...both('switch', [{ switch: [{ check: isAlarm, processors: [convert] }, { processors: [tag] }] }]),
  ...both('switch in batches', [{ switch: [{ check: isAlarm, processors: [convert] }] }], { batched: true }),
  ...both('log', [{ log: { level: 'ERROR', message: 'saw ${! this.id }', fields_mapping: 'root.site = this.site' } }], {
    share: 0.5,
  }),
  ...both('branch', [{ branch: branch('id', 'next') }]),
  ...both(
    'workflow',
    [{ workflow: { branches: { a: branch('id', 'a'), b: branch('a', 'b'), c: branch('quality', 'c') } } }],
    { share: 0.5 },
  ),
  ...both('for_each', [{ for_each: [tag] }], { batched: true, bare }),
  ...both('parallel', [{ parallel: { processors: [tag] } }], { batched: true, bare }),
  ...both('while', [{ while: { check: '@n.or(0) < 3', processors: [{ mapping: 'meta n = @n.or(0) + 1' }] } }], {
    bare,
  }),
  ...both('retry', [{ retry: { processors: [tag] } }], { bare }),
  ...both('group_by', [{ group_by: [{ check: isAlarm, processors: [tag] }] }], { batched: true }),
  ...both('group_by_value', [{ group_by_value: { value: '${! this.site }' } }], { batched: true }),
  ...both('select_parts', [{ select_parts: { parts: [0, -1] } }], { batched: true, yields: 2 / BATCH }),
  ...both('insert_part', [{ insert_part: { content: 'end' } }], { batched: true, yields: 1 + 1 / BATCH }),
  ...both('bounds_check', [{ bounds_check: {} }], { bare }),
  ...both('noop, processors and resource', [{ processors: [{ noop: {} }, { resource: 'shared' }] }], {
    bare,
    config: { processor_resources: [{ label: 'shared', noop: {} }] },
  }),
  ...both('rate_limit', [{ rate_limit: { resource: 'wide' } }], {
    bare,
    config: { rate_limit_resources: [{ label: 'wide', local: { count: 1e9 } }] },
  }),
  ...both('sleep', [{ sleep: { duration: '0s' } }], { bare }),
  ...both('metric', [
    { metric: { type: 'gauge', name: 'last', labels: { site: '${! this.site }' }, value: '${! this.quality }' } },
  ]),
  ...both('jq', [
    { jq: { query: '{id, place: "\\(.site)/\\(.line)", alarms: [.history[]? | select(.status == "alarm") | .id]}' } },
  ]),
  ...both('jmespath', [{ jmespath: { query: "{id: id, site: site, alarms: history[?status == 'alarm'].id}" } }]),
  ...both('command', [{ command: { name: 'cat' } }], { share: 0.005, bare: { small: 'spawn', large: 'spawn' } }),
  ...both('dedupe', [{ dedupe: { cache: 'kept', key: ID } }], { config: inMemory }),
  ...both(
    'cached',
    [{ cached: { cache: 'kept', key: '${! this.sensor }', processors: [{ mapping: 'root = this.sensor' }] } }],
    { config: inMemory },
  ),
  ...both('memory cache', setAndGet, { config: inMemory }),
  ...both('lru cache', setAndGet, { config: withCache({ lru: {} }) }),
  ...both('ttlru cache', setAndGet, { config: withCache({ ttlru: {} }) }),
  ...both('multilevel cache', setAndGet, { config: withCache({ multilevel: ['near', 'far'] }, ...levels) }),
  ...both('cache output to files', [], {
    share: 0.025,
    bare: { small: 'files', large: 'files' },
    config: { ...withCache({ file: { directory: 'kept' } }), output: { cache: { target: 'kept', key: ID } } },
    job: () => ({
      before: ({ folder }) => mkdirSync(join(folder, 'kept')),
      output: ({ folder }) => readdirSync(join(folder, 'kept')),
    }),
  }),
  ...both('system_window', [], { config: windowed }).map((workload) => ({ ...workload, alone: true })),
] satisfies Workload[];
