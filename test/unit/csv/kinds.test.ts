import { expect, test } from 'vitest';
import { kindOf } from '../../../internal/formats/csv/kinds.ts';

test.each(
  Object.entries({
    number: ['7', '-0,5', '1.234,5', '+3.48', '2.0e+0', '0x1F', '20240305'],
    quantity: ['$12.50', '21.5 °C', '45%', '<0.01', '400nm'],
    time: [
      '2024-03-05T06:07:08.123+01:00',
      '2024-03-05 06:07:08,5',
      '2019-12-03-09-01-24',
      '05.03.24',
      '6/16/21 02:35:28 PM',
      '13-May-21',
      '5 Mär 2024 06:07',
      'March 5, 2024 6:07 am',
      'Tue Mar 18 08:44:17 EST 2014',
      '20240305T060708Z',
      '06:07',
      '06:07:08 05/03/2024',
      '00:00-00:15',
      '2024-03-05T06:00:00.0/2024-03-05T06:01:00.0',
    ],
    mark: ['NaN', 'OVER', '-Inf', 'n/a', '#DIV/0!', '---', 'No Data'],
    word: ['temp', 'CH1', '10.0.0.1', 'Pump 2', '06:00;20', '06:00,20.1'],
    phrase: ['Serial:', 'Exported by hand', '2024-03-05 06:07:08 10.2 19.3', '1 2 3'],
  }),
)('%s', (kind, cells) => {
  expect(cells.filter((cell) => kindOf(cell) !== kind)).toEqual([]);
});
