import { describe, expect, test } from 'vitest';
import { readTable as read } from '../../support/tables.ts';

const ROWS = ['{"id":"1","name":"Ann","v":"10"}', '{"id":"2","name":"Bo, Jr","v":"20"}'];
const TABLE = 'id,name,v\n1,Ann,10\n2,"Bo, Jr",20\n';
const SEMICOLONS = 'id;name;v\n1;Ann;10\n2;Bo, Jr;20\n';

describe('the same rows, however the table is saved', () => {
  test.each<[string, string | Uint8Array, object?]>([
    ['CRLF', TABLE.replaceAll('\n', '\r\n')],
    ['CR', TABLE.replaceAll('\n', '\r')],
    ['doubled CR', TABLE.replaceAll('\n', '\r\r\n')],
    ['no last line end', TABLE.trimEnd()],
    ['a BOM', `\uFEFF${TABLE}`],
    ['UTF-16', Buffer.from(`\uFEFF${TABLE}`, 'utf16le').swap16(), { encoding: 'utf-16be' }],
    ['semicolons', SEMICOLONS],
    ['tabs', SEMICOLONS.replaceAll(';', '\t')],
    ['bars', SEMICOLONS.replaceAll(';', '|')],
    ['a named delimiter', SEMICOLONS.replaceAll(';', '§'), { delimiter: '§' }],
    ['a sep= line', `\uFEFFsep=:\n${SEMICOLONS.replaceAll(';', ':')}`],
    ['spaces', ' id , name , v \n1, Ann ,10\n 2 , "Bo, Jr" ,\t20\n'],
    ['trailing separators', TABLE.replaceAll('\n', ',\n')],
    ['trailing separators on the rows only', 'id,name,v\n1,Ann,10,\n2,"Bo, Jr",20,,\n'],
    ['blank rows and bare separators', '\n,,\nid,name,v\n\n1,Ann,10\n,,\n \n2,"Bo, Jr",20\n,\n'],
    ['a title', `Line 3 export\n\n${TABLE}`],
    ['a title with no gap', `Line 3 export\n${TABLE}`],
    ['a padded title', `Line 3 export,,\n,,\n${TABLE}`],
    ['a title with a comma', `Export, March\n${TABLE}`],
    ['a title as wide as the table', `Export, line 3, March\n\n${TABLE}`],
    ['a title with a comma over semicolons', `Export, March\n${SEMICOLONS}`],
    ['a title with a quote', `"Line 3" export\nPipes of 5"\n${TABLE}`],
    ['many titles', `a\nb\nc\nd\ne\nf\n${TABLE}`],
    ['comments', `# made by the logger\n# site, line, shift\n${TABLE}`],
    ['keys and values', `Station,North\nSerial,1234\nDate,2024-03-05\n\n${TABLE}`],
    ['keys and values with no gap', `Serial,1234\nDate,2024-03-05\n${TABLE}`],
    ['padded keys and values', `Serial,1234,\nStation,North,\n,,\n${TABLE}`],
    ['a repeated header', 'id,name,v\n1,Ann,10\nid,name,v\n\uFEFFid,name,v\n2,"Bo, Jr",20\n'],
    ['a header repeated in another order', 'id,name,v\n1,Ann,10\nv,id,name\n20,2,"Bo, Jr"\n'],
    ['units', 'id,name,v\n-,-,°C\n1,Ann,10\n2,"Bo, Jr",20\n', { data_row: 3 }],
    ['a footer', `${TABLE}Total,,30\n`, { skip_pattern: '^Total' }],
    [
      'no header',
      '1,Ann,10\n2,"Bo, Jr",20\n',
      { header_row: 'none', columns: { id: 'text', name: 'text', v: 'text' } },
    ],
    ['names in capitals', TABLE.replace('id,name', 'ID,Name'), { columns: { id: 'text', name: 'text' } }],
  ])('%s', async (_, content, settings) => {
    for (const chunkSize of [Infinity, 1, 7]) {
      expect(await read(content, settings, chunkSize)).toMatchObject({ texts: ROWS, badRows: [], error: undefined });
    }
  });
});

describe('tables that could be mistaken for something else', () => {
  test.each([
    ['one column', 'name\nAnn\nBo\n', ['{"name":"Ann"}', '{"name":"Bo"}']],
    ['one column with a bar in it', 'name\nAnn\na|b\nBo\n', ['{"name":"Ann"}', '{"name":"a|b"}', '{"name":"Bo"}']],
    ['one column under a title', 'Line 3 export\n\nv\n1\n', ['{"v":"1"}']],
    ['words only', 'k,v\na,b\n\nc,d\ne,f\n', ['{"k":"a","v":"b"}', '{"k":"c","v":"d"}', '{"k":"e","v":"f"}']],
    ['words, with a gap after each line', 'k,v\n\na,b\n\nc,d\n', ['{"k":"a","v":"b"}', '{"k":"c","v":"d"}']],
    ['years as names', 'site,2023,2024\nx,1,2\n', ['{"2023":"1","2024":"2","site":"x"}']],
    [
      'years as names, and a row of words',
      'site,2023\nx,none\ny,2\n',
      ['{"2023":"none","site":"x"}', '{"2023":"2","site":"y"}'],
    ],
    ['an unnamed first column', ',v\n0,1\n', ['{"":"0","v":"1"}']],
    ['a name that starts with #', '#id,v\n1,2\n', ['{"#id":"1","v":"2"}']],
    ['a repeated name', 'v,v\n1,2\n', ['{"v":"1","v_2":"2"}']],
    ['inches', 'id,size\n1,5" pipe\n', ['{"id":"1","size":"5\\" pipe"}']],
    ['decimal commas', 'a;b\n1,5;2,5\n', ['{"a":"1,5","b":"2,5"}']],
    ['lists in a cell', 'id,tags\n1,a;b;c\n2,d;e;f\n', ['{"id":"1","tags":"a;b;c"}', '{"id":"2","tags":"d;e;f"}']],
    [
      'words where numbers follow',
      'id,a,b\nx,n/a,n/a\ny,1,2\n',
      ['{"a":"n/a","b":"n/a","id":"x"}', '{"a":"1","b":"2","id":"y"}'],
    ],
    ['exact values', 'a,b,c\n9007199254740993,007,0.10\n', ['{"a":"9007199254740993","b":"007","c":"0.10"}']],
    ['a header alone', 'Line 3 export\n\nid,v\n', []],
    ['nothing', '', []],
  ])('%s', async (_, content, texts) => {
    expect(await read(content)).toMatchObject({ texts, badRows: [], error: undefined });
  });
});

test.each([
  ['1,5;2,5\n3,5;4,5\n', ['["1,5","2,5"]', '["3,5","4,5"]']],
  ['1;a,b;3\n', ['["1","a,b","3"]']],
])('with no header, the delimiter of %j is the one that leaves whole values', async (content, texts) => {
  expect((await read(content, { header_row: 'none' })).texts).toEqual(texts);
});

describe('what is ambiguous or wrong gets a message that names the field', () => {
  test.each<[string, string | Uint8Array, RegExp]>([
    ['no header', '1,Ann,10\n2,Bo,20\n', /looks like data.*header_row/],
    ['no header, and words first', 'Ann,1.5,10\nBo,2.5,20\n', /looks like data.*header_row/],
    ['no header, and times', '2024-03-05 06:07,Ann,on\n2024-03-05 06:08,Bo,off\n', /looks like data.*header_row/],
    ['a logger', 'Station,North,7a\ntime,a,b\ns,V,V\n1,2,3\n', /set header_row and data_row/],
    ['two delimiters', 'a,b;c\n1,2;3\n', /set delimiter/],
    ['UTF-16', Buffer.from(`\uFEFF${TABLE}`, 'utf16le'), /utf-16le.*encoding/],
    ['UTF-16 with no mark', Buffer.from(TABLE, 'utf16le'), /set encoding/],
    ['windows-1252 in a name', Buffer.from('größe,v\n1,2\n', 'latin1'), /line 1 \(offset 0\).*set encoding/],
  ])('%s', async (_, content, error) => {
    expect(await read(content)).toMatchObject({ texts: [], error: expect.stringMatching(error) });
  });

  test.each([',,°C', '-,,-', 'No.,Name,Volts'])('the units %s are a bad row', async (units) => {
    const { texts, badRows } = await read(TABLE.replace('\n', `\n${units}\n`));
    expect({ texts, badRows }).toEqual({ texts: ROWS, badRows: [expect.stringMatching(/set data_row/)] });
  });

  test('a header that is too short is not passed over as a title', async () => {
    const { texts, badRows } = await read('k,v\na,b,c\nd,e,f\n');
    expect([texts.length, badRows.length]).toEqual([0, 2]);
  });

  test('a first row over the limit is a bad row', async () => {
    const { texts, badRows } = await read(`id,v\n1,${'x'.repeat(100)}\n2,20\n`, { max_record_size: 20 }, 7);
    expect([texts, badRows]).toEqual([['{"id":"2","v":"20"}'], [expect.stringMatching(/max_record_size/)]]);
  });

  test('each bad row costs only itself', async () => {
    const content = 'id,name,v\n0,x\n1,Ann,10\n0,"x"y,0\n0,"open,0\n2,"Bo, Jr",20\n0,x,0,0\n0,"';
    for (const chunkSize of [Infinity, 1]) {
      const { texts, badRows } = await read(content, {}, chunkSize);
      expect(texts).toEqual(ROWS);
      expect(badRows.map((row) => row.split(' → ')[0])).toEqual(['0,x', '0,"x"y,0', '0,"open,0', '0,x,0,0', '0,"']);
    }
  });
});

describe('declared types', () => {
  const berlin = { type: 'timestamp', format: 'dd.MM.yyyy HH:mm:ss', timezone: 'Europe/Berlin' };
  const comma = { decimal: ',' };

  test.each<[string | object, string, string | RegExp, object?]>([
    ['integer', '007', '7'],
    ['integer', '-9007199254740993', '-9007199254740993'],
    ['integer', '+12.0', '12'],
    ['integer', '1,234,567', '1234567'],
    ['integer', '1.200', '1200', comma],
    ['integer', '1.000', /set decimal/],
    ['integer', '1.5', /not an integer/],
    ['integer', '18446744073709551616', /64 bits/],
    ['number', '0.10', '0.10'],
    ['number', '12345678901234567.89', '12345678901234567.89'],
    ['number', '−.5e3', '-0.5e3'],
    ['number', "1'234.5", '1234.5'],
    ['number', '1.234,5', '1234.5', comma],
    ['number', '1\u202f234,5', '1234.5', comma],
    ['number', '1.234,5', /unless decimal is ","/],
    ['number', '1.5', /unless decimal is "\."/, comma],
    ['number', '1,234', /set decimal/],
    ['number', '1,234', '1234', { decimal: '.' }],
    ['number', '0x10', /not a number/],
    ['number', '1e999', /too large/],
    ['number', '', 'null'],
    ['number', 'NA', /null_values/],
    ['number', 'NA', 'null', { null_values: ['NA'] }],
    ['text', '', '""'],
    ['boolean', 'TRUE', 'true'],
    ['boolean', 'no', 'false'],
    ['boolean', '2', /not a boolean/],
    ['timestamp', '2024-03-05 06:07:08.123456+01:00', '"2024-03-05T05:07:08.123456Z"'],
    ['timestamp', '2024/03/05', '"2024-03-05T00:00:00Z"'],
    ['timestamp', '03/05/2024', /format/],
    [berlin, '05.07.2024 06:07:08', '"2024-07-05T04:07:08Z"'],
    [berlin, '31.02.2024 06:07:08', /format/],
  ])('%j reads %j', async (type, cell, expected, settings) => {
    const { texts, badRows } = await read(`k\tV\nx\t${cell}\n`, { columns: { v: type }, ...settings });
    if (typeof expected === 'string') expect([texts, badRows]).toEqual([[`{"k":"x","v":${expected}}`], []]);
    else expect([texts, badRows]).toEqual([[], [expect.stringMatching(expected)]]);
  });

  test('with semicolons, 1.234 is a fraction only if another number shows that', async () => {
    const columns = { v: 'number' };
    const spreadsheet = '\uFEFFsep=;\n"id";"v"\n1;1.234\n;\n2;1.234,5\n';
    expect((await read(spreadsheet, { columns, ...comma })).texts).toEqual([
      '{"id":"1","v":1234}',
      '{"id":"2","v":1234.5}',
    ]);
    expect(await read(spreadsheet, { columns })).toMatchObject({
      texts: [],
      badRows: Array(2).fill(expect.stringMatching(/decimal/)),
    });
    expect((await read('id;v\n1;1.234\n2;0.5\n', { columns })).texts).toEqual([
      '{"id":"1","v":1.234}',
      '{"id":"2","v":0.5}',
    ]);
  });
});
