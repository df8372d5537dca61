import { noise, reading, readingsJson, throughProcessors, writeLines } from '../data.ts';
import type { Workload } from '../workload.ts';

const ROWS = 200_000;
const KEY = '"0123456789abcdef"';

function through(name: string, processors: object[], rows = ROWS, line?: (row: number) => string): Workload {
  return {
    name,
    rows,
    prepare: (bench) => throughProcessors(line ? writeLines(bench, 'in', line) : readingsJson(bench), processors),
  };
}

/** Assigns each query to a field of its own. */
function family(name: string, queries: string[], rows?: number, line?: (row: number) => string): Workload {
  const mapping = queries.map((query, index) => `root.f${index} = ${query}`).join('\n');
  return through(name, [{ mapping }], rows, line);
}

function xmlLine(row: number) {
  const fields = Object.entries(reading(row)).map(([name, value]) => `<${name}>${value}</${name}>`);
  return `<reading row="${row}">${fields.join('')}</reading>`;
}

function yamlLine(row: number) {
  const lines = Object.entries(reading(row)).map(([name, value]) => `${name}: ${value}\n`);
  return JSON.stringify({ yaml: lines.join('') });
}

function webLine(row: number) {
  const { sensor, note, site } = reading(row);
  const query = `sensor=${sensor}&note=${encodeURIComponent(note)}&n=${noise(row, 9, 1000)}`;
  const html = `<p class="note">${note} &amp; <b>${sensor}</b></p>`;
  return JSON.stringify({ url: `https://${site}.example.com/api/readings?${query}`, query, html, note });
}

const schema = JSON.stringify({
  type: 'object',
  required: ['id', 'ts', 'value'],
  properties: {
    id: { type: 'integer', minimum: 0 },
    ts: { type: 'string', format: 'date-time' },
    sensor: { type: 'string', pattern: '^sensor-[0-9]+$' },
    value: { type: 'number', maximum: 1000 },
    status: { enum: ['ok', 'alarm'] },
  },
});

export default [
  family('time layouts', [
    'this.ts.ts_format("2006-01-02 15:04:05.000").ts_parse("2006-01-02 15:04:05")',
    'this.ts.ts_strftime("%d/%b/%Y %T").ts_strptime("%d/%b/%Y %T")',
  ]),
  family('time zones and arithmetic', [
    'this.ts.ts_format("15:04 MST", "Europe/Paris")',
    'this.ts.ts_round(60000000000).ts_unix_milli()',
    'this.ts.ts_add_iso8601("P1DT2H")',
    '"%vm30s".format(this.quality).parse_duration()',
  ]),
  family('encodings', ['content().encode("base64").decode("base64").length()', 'this.note.encode("hex")']),
  family('hashes', [
    'content().hash("sha256").encode("hex")',
    'this.note.hash("hmac_sha256", "key").encode("base64")',
    'content().hash("xxhash64").string()',
    'content().hash("crc32").encode("hex")',
  ]),
  family('aes', [`content().encrypt_aes("ctr", ${KEY}, ${KEY}).decrypt_aes("ctr", ${KEY}, ${KEY}).string()`]),
  family('jwt', ['this.sign_jwt_hs256("secret").parse_jwt_hs256("secret").id'], 100_000),
  family('ids', ['uuid_v4().length()', 'nanoid().length()', 'ulid().length()', 'ksuid().length()', 'now().type()']),
  family('fake', ['fake("name").type()', 'fake("email").type()', 'fake("timestamp").type()']),
  family(
    'urls',
    ['this.url.parse_url()', 'this.query.parse_form_url_encoded()', 'this.url.escape_url_query()'],
    ROWS,
    webLine,
  ),
  family('html and slugs', ['this.html.strip_html()', 'this.html.escape_html()', 'this.note.slug()'], ROWS, webLine),
  family('parse_yaml', ['this.yaml.parse_yaml()'], 100_000, yamlLine),
  family('format_yaml', ['this.without("id", "value", "quality").format_yaml().string()'], 100_000),
  family('format_xml', ['this.format_xml().string()']),
  family('json_path', ['this.json_path("$.sensor")', '[this, this].json_path("$[?(@.status == \\"ok\\")].site")']),
  family('diff', ['this.diff(this.assign({"site": "roof"}))'], 100_000),
  through('xml processor', [{ xml: { operator: 'to_json', cast: true } }], ROWS, xmlLine),
  through('msgpack processor', [{ msgpack: { operator: 'from_json' } }, { msgpack: { operator: 'to_json' } }]),
  through('json_schema processor', [{ json_schema: { schema } }]),
] satisfies Workload[];
