import { expect, test } from 'vitest';
import { rowBuilder } from '../../../internal/core/message/row-builder.ts';

test.each([3, 127, 128, 300])('rows of %i columns have their own cells, whatever the names', (width) => {
  const names = ['__proto__', '"]; throw 1; ["', ...Array.from({ length: width - 2 }, (_, at) => `c${at}`)];
  const build = rowBuilder(names);
  const cells = [0, 1].flatMap((row) => names.map((_, at) => (row === 0 ? at : `text ${at}`)));
  const rows = [build(cells, 0), build(cells, width)];
  expect(rows.map((row) => Object.keys(row))).toEqual([names, names]);
  expect(rows.flatMap((row) => Object.values(row))).toEqual(cells);
});
