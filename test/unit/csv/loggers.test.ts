/** The shapes that loggers, meters and instruments give their files. */
import { describe, expect, test } from 'vitest';
import { readTable } from '../../support/tables.ts';

/** Each row as `name=value` pairs, and the text of each bad row. The size of the pieces must make no difference. */
async function read(content: string | Uint8Array, settings?: object) {
  const results = [];
  for (const chunkSize of [Infinity, 1, 11]) {
    const { messages, badRows, error } = await readTable(content, settings, chunkSize);
    const rows = messages.map(({ value }) =>
      Object.entries(value as object)
        .map((pair) => pair.join('='))
        .join(' '),
    );
    results.push({ rows, aside: badRows.map((row) => row.split(' → ')[0]), error });
  }
  expect(results).toEqual(Array(3).fill(results[0]));
  return results[0]!;
}

const TABLE = 'ts,v,w\n06:00,1.5,7\n06:01,1.6,8\n';
const ROWS = ['ts=06:00 v=1.5 w=7', 'ts=06:01 v=1.6 w=8'];
const under = (lines: string) => TABLE.replace('\n', `\n${lines}\n`);
const repeat = (count: number, line: (at: number) => string) =>
  Array.from({ length: count }, (_, at) => `${line(at)}\n`).join('');

describe('the table is found', () => {
  test.each([
    ['padded keys and values', `Maker,Acme,\nSerial,12,\nSamples,3,3\nStep,0.5,0.5\n***End***,,\n${TABLE}`],
    ['a preamble that is longer than the table', repeat(200, (at) => `Setting ${at},${at}`) + TABLE],
    ['a small table of facts', `Source,Latitude,Longitude,Height\nsurvey,52.1,13.4,40\n${TABLE}`],
    ['a line of values', `723650,North field,-7.0,35.04\n${TABLE}`],
    ['comments of its own width', `# one, two, three\n# four, five, six\n${TABLE}`],
    ['a preamble with another delimiter', `Device;A;1\nFirmware;B;2\nRate;C;3\n${TABLE}`],
    ['lines that group the columns', `,Inverter A,Inverter A\n,X1,X1\n${TABLE}`],
    ['units and more below it', under('s,V,A\n,Avg,Avg\n---,---,---')],
    ['columns that spaces line up', 'Run 7 of the north line\n   ts     v   w\n06:00   1.5   7\n06:01   1.6   8  \n'],
    ['single spaces, under a comment mark', '# ts v w\n06:00 1.5 7\n06:01 1.6 8\n'],
  ])('with %s', async (_, content) => {
    expect(await read(content)).toEqual({ rows: ROWS, aside: [], error: undefined });
  });

  test.each([
    ['times', 'Day;00:15;00:30\n05/03/2024;0,1;0,2\n', ['Day=05/03/2024 00:15=0,1 00:30=0,2']],
    ['depths', 'ts,0.5,1.5\n06:00,7.1,6.2\n', ['ts=06:00 0.5=7.1 1.5=6.2']],
    [
      'sizes, after a date',
      'No,Date,Kind,<0.5,0.7,0.9\n1,11/17/25,dN,6.1,3.9,3.2\n',
      ['No=1 Date=11/17/25 Kind=dN <0.5=6.1 0.7=3.9 0.9=3.2'],
    ],
    ['wavelengths', 'id,400nm,410nm\nleaf,0.1,0.2\n', ['id=leaf 400nm=0.1 410nm=0.2']],
  ])('whose names are %s', async (_, content, rows) => {
    expect((await read(content)).rows).toEqual(rows);
  });

  test('events among sparse readings are rows, and no header', async () => {
    const readings = (count: number, time: string) => repeat(count, () => `${time},,m7,Heat,21.5,,,`);
    const events = 'just after the start,,m7,Power up,,,,Brownout\nsoon after the start,,m7,Text,,,,Ready\n';
    const early = (count: number) => `${events}${readings(count, 'long after the start')}`;
    const { rows, aside } = await read(
      `ts,drift,unit,kind,heat,tilt,volts,text\n${readings(9, '06:00')}${early(20)}${early(90)}`,
    );
    expect([rows.length, aside]).toEqual([123, []]);
  });

  test('a line of channel numbers is part of the header', async () => {
    const content = 'what,ts,v,w\nUnit,,(V),(A)\nChannel,,0,1\nData,06:00,1.5,7\n,06:01,1.6,8\n';
    expect((await read(content)).rows).toEqual(['what=Data ts=06:00 v=1.5 w=7', 'what= ts=06:01 v=1.6 w=8']);
  });

  test('a summary is weighed against the readings, and not against a short list between them', async () => {
    const summary = `Kind,From,Total\n${repeat(4, (at) => `rest,0${at}:00,59`)}\n`;
    const { rows } = await read(`${summary}ts,mark\n05:00,1\n\nts,v,w\n${repeat(90, (at) => `06:00,1.5,${at}`)}`);
    expect([rows.length, ...rows.slice(0, 2)]).toEqual([91, 'ts=05:00 mark=1', 'ts=06:00 v=1.5 w=0']);
  });

  test('a row of words with a cell too many is a bad row, and no header', async () => {
    expect(await read('name,n\na,0\nb,1\none,cell,too many\nc,0\nd,1\n')).toEqual({
      rows: ['name=a n=0', 'name=b n=1', 'name=c n=0', 'name=d n=1'],
      aside: ['one,cell,too many'],
      error: undefined,
    });
  });

  test('a file that has only its preamble and header has no rows', async () => {
    expect(await read('Serial,12\nStarted,2024-03-05\n\nts,v,w\n')).toEqual({ rows: [], aside: [], error: undefined });
  });
});

describe('a file is refused, with the settings that would read it', () => {
  test.each<[string, string | Uint8Array, RegExp]>([
    [
      'no header, and decimal commas',
      '1;06:00;20,1\n2;06:01;20,2\n',
      /line 1 looks like data.*";".*header_row to none/,
    ],
    ['no header, and spaces', '1 20,1 4\n2 20,2 4\n', /looks like data.*whitespace/],
    ['no header below a preamble', 'Maker: Acme\nRate: 5\n1\t2\n3\t4\n5\t6\n', /header_row to none and data_row to 3/],
    ['no header below keys and values', 'Maker,Acme\nSerial,12\nRate,5\nMode,2\n1,2\n3,4\n5,6\n', /data_row to 5/],
    ['no header below keys with two values', 'Mode:,Sum,Mean\nBins:,0,0\n\n06:00,1,2\n06:01,3,4\n', /data_row to 4/],
    ['no header below a title of as many words', '-- DATA --\n1 2 3\n4 5 6\n7 8 9\n', /data_row to 2/],
    ['rows above the first header', `05:58,1.3,5\n05:59,1.4,6\n${TABLE}`, /line 1 looks like data/],
    ['two lines that could be the header', 'Operator,someone\nid,v\n1,2\n3,4\n', /most likely to 2 and 3/],
    ['keys and values over a table like them', 'Maker,Acme\nSerial,12\nsite,v\nx,1\ny,2\nz,3\n', /line 1 and line 3/],
    ['rows that lack several cells', 'a,b,c,d\n1,2\n3,4\n5,6\n', /header_row to 1 and short_rows to true/],
    ['a preamble that fills the sample', repeat(700, (at) => `Key${at}=on`) + TABLE, /set delimiter and header_row/],
    [
      'no header below settings that share a tag',
      `##,Axis,0,Heat,red,off\n##,Axis,1,Salt,blue,off\n${repeat(5, (at) => `${at},06:0${at},1,2,3,4`)}`,
      /header_row to none and data_row to 3/,
    ],
    [
      'nested tables',
      `Cycle,Charge,Energy,Ratio,Mean\n,Step,Volts at start,Volts at end,Top\n1,"\t19","\t75",1,2\n${repeat(5, (at) => `,"\t${at}","\t3.5","\t3.6",4`)}`,
      /line 1 and line 2 could each be the header/,
    ],
    ['a workbook', Buffer.from('PK\x03\x04\x14\0\x06\0'), /an Excel workbook \(\.xlsx\)/],
    ['some other binary file', Buffer.from(repeat(40, () => '\x05\x06a\x11,\x12')), /a binary file/],
  ])('%s', async (_, content, error) => {
    expect(await read(content)).toEqual({ rows: [], aside: [], error: expect.stringMatching(error) });
  });
});

describe('a new header is adopted', () => {
  test.each([
    ['renamed', 'ts,v,p\n07:00,2,1013\n', 'ts=07:00 v=2 p=1013'],
    ['wholly renamed', 'Zeit,Wert,Druck\n07:00,2,1013\n', 'Zeit=07:00 Wert=2 Druck=1013'],
    ['wider', 'ts,v,w,p\n07:00,2,9,1013\n', 'ts=07:00 v=2 w=9 p=1013'],
    ['narrower', 'ts,w\n07:00,9\n', 'ts=07:00 w=9'],
    ['with units', '\nts,v,p\ns,V,hPa\n07:00,2,1013\n', 'ts=07:00 v=2 p=1013'],
    ['after a byte order mark', '\uFEFF"ts",v,p\n07:00,2,1013\n', 'ts=07:00 v=2 p=1013'],
    ['the same, with units', 'ts,v,w\nTS,RN,Smp\n07:00,2,9\n', 'ts=07:00 v=2 w=9'],
  ])('%s', async (_, more, row) => {
    expect(await read(TABLE + more)).toEqual({ rows: [...ROWS, row], aside: [], error: undefined });
  });

  test('also where the first table is far the shorter', async () => {
    const { rows } = await read(`${TABLE}ts,p\n${repeat(50, (at) => `07:00,${at}`)}`);
    expect([rows.length, ...rows.slice(0, 3)]).toEqual([52, ...ROWS, 'ts=07:00 p=0']);
  });

  test('in a table of words', async () => {
    const { rows } = await read('who,door,act\nAnn,east,in\nBo,west,in\nwho,act\nAnn,out\n');
    expect(rows.at(-1)).toBe('who=Ann act=out');
  });

  test('a preamble that comes again is set aside, though it fits the table', async () => {
    const start = 'Serial,12\nRate,5\n\nid,v\n';
    expect(await read(`${start}1,10\n${start}2,20\n`)).toMatchObject({
      rows: ['id=1 v=10', 'id=2 v=20'],
      aside: ['Serial,12', 'Rate,5'],
    });
  });

  test.each(['ERROR,sensor,lost', 's,V,A', 'Battery low,,', 'one,two,three,four'])('but not %s', async (line) => {
    const rows = [...ROWS, 'ts=07:00 v=2 w=9'];
    expect(await read(`${TABLE}${line}\n07:00,2,9\n`)).toMatchObject({ rows, aside: [line] });
  });
});

describe('notes are no rows', () => {
  test.each([
    [TABLE, 'Total,3.1,15'],
    [TABLE, 'Exported by some app,,'],
    [TABLE, ',Sum,15'],
    ['id,v\n1,10\n2,20\n', 'Average,15'],
    ['id,v\n1,10\n2,20\n', '----,-----'],
    ['id,v,w\n1,10,1\n2,20,2\n', 'Channel,Lowest,Highest\nv,10,20\nw,1,2'],
    ['name,v\nAnn,10\nBo,20\n', 'Total,30'],
    ['name,city,v\nAnn,Rome,10\nBo,Oslo,20\n', 'Source: the survey,,'],
    ['name,city\nAnn,Rome\nBo,Oslo\n', 'Made by some app,'],
  ])('%j, then %j', async (table, footer) => {
    const { rows, aside } = await read(`${table}${footer}\n`);
    expect([rows.length, aside]).toEqual([2, footer.split('\n')]);
    expect((await read(`${table}${footer}\n`, { detect_notes: false })).aside).toEqual([]);
  });

  test.each([',,$', 'TS,RN,Smp', '[s],[V],[A]'])(
    'nor are the units %s, under a header that is given',
    async (units) => {
      expect(await read(under(units), { header_row: 1 })).toMatchObject({ rows: ROWS, aside: [units] });
    },
  );

  test.each([
    ['ts,v,w', '06:00,OVER,NaN', '06:01,1,2', '06:02,,', '06:03,sensor fault,ERR'],
    ['x,y', 'OVER,NaN', '1,2', ',3', 'NaN,NaN', '4,OFFLINE', 'OVER,5'],
    ['name,v', 'Ann,OFF', 'Max,1', 'Bo,2', 'Cy,3', 'Di,', 'Ed,A'],
    ['id,name', '1,Ann', '2,Total', 'A7,Bo', ',Cy'],
    ['phase,v', 'L1,1', 'Total,1', 'L1,2', 'Total,2'],
    ['name,unit,scale,note', 'a,m,1,x', 'b,s,high,y', 'c,kg,2,z', 'd,V,low,', 'e,A,3,x', 'f,W,mid,y'],
    ['tag,value', 'door,open', 'temp,20', 'since,2024-03-05', 'door,shut', 'temp,21'],
  ])('but odd readings are rows: %s %s', async (...lines) => {
    const { rows, aside } = await read(`${lines.join('\n')}\n`);
    expect([rows.length, aside]).toEqual([lines.length - 1, []]);
  });
});

describe('dialects', () => {
  const SHORT = 'ts,v,note\n06:00,1\n06:01,2\n06:02,3,hot\n';
  const STRAY_QUOTES = 'id\tnote\n1\t"open\n2\tplain\n3\tpipe 3"\n';

  test.each<[string, string | Uint8Array, object, string[], number?]>([
    [
      'a last cell that most rows lack',
      SHORT,
      {},
      ['ts=06:00 v=1 note=', 'ts=06:01 v=2 note=', 'ts=06:02 v=3 note=hot'],
    ],
    ['short_rows: false', SHORT, { short_rows: false }, ['ts=06:02 v=3 note=hot'], 2],
    [
      'short_rows: true',
      'a,b,c\n1,2,3\n4\n',
      { short_rows: true, columns: { c: 'number' } },
      ['a=1 b=2 c=3', 'a=4 b= c='],
    ],
    ['no quoting', STRAY_QUOTES, { quoting: 'none' }, ['id=1 note="open', 'id=2 note=plain', 'id=3 note=pipe 3"']],
    ['quotes that seem to swallow a row', `${STRAY_QUOTES}4\tx\n`, {}, ['id=4 note=x'], 1],
    ['quotes that are meant to', STRAY_QUOTES, { quoting: 'double' }, ['id=1 note=open\n2\tplain\n3\tpipe 3']],
    ['backslashes', 'a,b\n"\\"x\\", C:\\d\\\\",1\n', { quoting: 'backslash' }, ['a="x", C:\\d\\ b=1']],
    ['two characters', 'a||b\n1|2||"3||4"\n', { delimiter: '||' }, ['a=1|2 b=3||4']],
    ['whitespace', 'a \t b\n "x y"\t2 \n', { delimiter: 'whitespace' }, ['a=x y b=2']],
    ['one space, with an empty cell', 'a b c\n1  3\n', { delimiter: ' ' }, ['a=1 b= c=3']],
    ['a space, in columns that are lined up', 'a    b\n1    2\n100  3\n', { delimiter: ' ' }, ['a=1 b=2', 'a=100 b=3']],
    ['cp932', Buffer.from('a,b\n\x89\xb7\x93\x78,2\n', 'latin1'), { encoding: 'CP932' }, ['a=温度 b=2']],
  ])('%s', async (_, content, settings, rows, bad = 0) => {
    const result = await read(content, settings);
    expect([result.rows, result.aside.length, result.error]).toEqual([rows, bad, undefined]);
  });

  test.each([
    [{ format: 'unix_epoch' }, '1709618828.25', '2024-03-05T06:07:08.25Z'],
    [{ format: 'unix_epoch_ms' }, '1709618828001', '2024-03-05T06:07:08.001Z'],
    [{ format: 'unix_epoch_us' }, '-1', '1969-12-31T23:59:59.999999Z'],
    [{ format: 'unix_epoch_ns' }, '1709618828000000001', '2024-03-05T06:07:08.000000001Z'],
    [{ timezone: '+01:00' }, '2024-07-05 14:00', '2024-07-05T13:00:00Z'],
    [{ timezone: '-0330' }, '2024-07-05 14:00', '2024-07-05T17:30:00Z'],
  ])('the time column %j', async (column, cell, time) => {
    const { rows } = await read(`ts,v\n${cell},1\n`, { columns: { ts: { type: 'timestamp', ...column } } });
    expect(rows).toEqual([`ts=${time} v=1`]);
  });
});
