import type { Driver } from './databases.ts';

/**
 * A column type, a literal, and the JSON and Bloblang type that it is read as. These are Bento 1.20's values, but for
 * binary columns and MySQL's largest integers, which it gives as strings, and a year BC, which its JSON cannot hold.
 */
type Case = [type: string, literal: string, json: string, kind: string];

const AWKWARD = String.raw`a	b
c\N "é" 😀 ''`;
const AWKWARD_JSON = JSON.stringify(AWKWARD.replace("''", "'"));

export const COLUMN_TYPES: Record<Driver, Case[]> = {
  postgres: [
    ['smallint', '-3', '-3', 'number'],
    ['bigint', '9007199254740993', '9007199254740993', 'number'],
    ['real', '0.1', '0.1', 'number'],
    ['double precision', '0.30000000000000004', '0.30000000000000004', 'number'],
    ['double precision', '2', '2', 'number'],
    ['numeric(20,2)', '12345678901234567.80', '"12345678901234567.80"', 'string'],
    ['boolean', 'true', 'true', 'bool'],
    ['text', `'${AWKWARD}'`, AWKWARD_JSON, 'string'],
    ['text', "''", '""', 'string'],
    ['char(3)', "'x'", '"x  "', 'string'],
    ['timestamp', "'2024-03-05 06:07:08.123456'", '"2024-03-05T06:07:08.123456Z"', 'timestamp'],
    ['timestamp', "'infinity'", '"infinity"', 'string'],
    ['timestamptz', "'2024-03-05 06:07:08.12+02'", '"2024-03-05T04:07:08.12Z"', 'timestamp'],
    ['timestamptz', "'0044-03-15 BC'", '"-0043-03-15T00:00:00Z"', 'timestamp'],
    ['date', "'2024-03-05'", '"2024-03-05T00:00:00Z"', 'timestamp'],
    ['time', "'06:07:08.5'", '"0000-01-01T06:07:08.5Z"', 'timestamp'],
    ['timetz', "'06:07:08+02'", '"0000-01-01T06:07:08+02:00"', 'timestamp'],
    ['interval', "'1 day'", '"1 day"', 'string'],
    ['jsonb', `'{"a":9007199254740993}'`, String.raw`"{\"a\": 9007199254740993}"`, 'string'],
    ['uuid', "'c7716153-f102-4948-9a37-73ec9b4e2f92'", '"c7716153-f102-4948-9a37-73ec9b4e2f92"', 'string'],
    ['integer[]', "'{1,2}'", '"{1,2}"', 'string'],
    ['bytea', String.raw`'\x00ff5c0a'`, '"AP9cCg=="', 'bytes'],
    ['integer', 'NULL', 'null', 'null'],
  ],
  mysql: [
    ['tinyint', '-3', '-3', 'number'],
    ['bigint', '-9007199254740993', '-9007199254740993', 'number'],
    ['bigint unsigned', '18446744073709551615', '18446744073709551615', 'number'],
    ['float', '0.1', '0.1', 'number'],
    ['double', '0.30000000000000004', '0.30000000000000004', 'number'],
    ['double', '2', '2', 'number'],
    ['decimal(20,2)', '12345678901234567.80', '"12345678901234567.80"', 'string'],
    ['boolean', 'true', '1', 'number'],
    ['text', `'${AWKWARD.replace('\\', '\\\\')}'`, AWKWARD_JSON, 'string'],
    ['text', "''", '""', 'string'],
    ['varchar(9) character set latin1', "'é'", '"é"', 'string'],
    ['datetime(6)', "'2024-03-05 06:07:08.12'", '"2024-03-05 06:07:08.120000"', 'string'],
    ['timestamp(3) null', "'2024-03-05 06:07:08'", '"2024-03-05 06:07:08.000"', 'string'],
    ['date', "'2024-03-05'", '"2024-03-05"', 'string'],
    ['time(1)', "'06:07:08.5'", '"06:07:08.5"', 'string'],
    ['year', '2024', '2024', 'number'],
    ['json', `'{"a": 9007199254740993}'`, String.raw`"{\"a\": 9007199254740993}"`, 'string'],
    ["enum('a','b')", "'b'", '"b"', 'string'],
    ['bit(8)', '65', '"QQ=="', 'bytes'],
    ['blob', "x'00ff5c0a'", '"AP9cCg=="', 'bytes'],
    ['point', 'POINT(1, 2)', '"AAAAAAEBAAAAAAAAAAAA8D8AAAAAAAAAQA=="', 'bytes'],
    ['integer', 'NULL', 'null', 'null'],
  ],
  sqlite: [
    ['integer', '9007199254740993', '9007199254740993', 'number'],
    ['integer', '-4294967296', '-4294967296', 'number'],
    ['real', '0.30000000000000004', '0.30000000000000004', 'number'],
    ['real', '1e-20', '1e-20', 'number'],
    ['', '2.0', '2', 'number'],
    ['decimal(10,2)', '12.50', '12.5', 'number'],
    ['boolean', 'true', '1', 'number'],
    ['text', `'${AWKWARD}'`, AWKWARD_JSON, 'string'],
    ['text', "''", '""', 'string'],
    ['text', "'007'", '"007"', 'string'],
    ['timestamp', "'2024-03-05 06:07:08.123456'", '"2024-03-05T06:07:08.123456Z"', 'timestamp'],
    ['datetime', "'2024-03-05T06:07:08+02:00'", '"2024-03-05T06:07:08+02:00"', 'timestamp'],
    ['datetime', "'junk'", '"junk"', 'string'],
    ['timestamp', '1709618828', '1709618828', 'number'],
    ['date', "'2024-03-05'", '"2024-03-05T00:00:00Z"', 'timestamp'],
    ['time', "'06:07:08'", '"06:07:08"', 'string'],
    ['blob', "x'00ff5c0a'", '"AP9cCg=="', 'bytes'],
    ['blob', "x''", '""', 'bytes'],
    ['integer', 'NULL', 'null', 'null'],
  ],
};
