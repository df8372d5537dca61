/** The formats that a column of times could have. They are proposed by a cell's shape, and kept if every cell fits. */
import { EPOCH_FORMATS } from '../../core/time/epoch.ts';

const CLOCK = /(?<![\d.:+])\d\d?:\d\d(:\d\d)?([.,]\d+)?( ?[AaPp][Mm])?( ?(?:Z|[-+]\d\d(?::?\d\d)?))?$/;
const PACKED = new Map([
  [8, 'yyyyMMdd'],
  [12, 'yyyyMMddHHmm'],
  [14, 'yyyyMMddHHmmss'],
]);

export function proposedFormats(cell: string): string[] {
  if (/^\d+(?:\.\d+)?$/.test(cell)) return countedFormats(cell);
  const clock = CLOCK.exec(cell);
  const date = /^(\p{L}+,? )?(\d+|\p{L}+)([^\p{L}\d]+)(\d+|\p{L}+)([^\p{L}\d]+)(\d+)(\D*)$/u.exec(
    cell.slice(0, clock?.index),
  );
  if (date === null) return [];
  const [, weekday = '', first = '', mark = '', second = '', nextMark = '', third = '', gap = ''] = date;
  const year = (digits: string): string => (digits.length === 4 ? 'yyyy' : 'yy');
  const month = (text: string): string => (/\d/.test(text) ? 'MM' : 'MMM');
  const orders = [
    ['dd', month(second), year(third)],
    [month(first), 'dd', year(third)],
    [year(first), month(second), 'dd'],
  ];
  const start = weekday.replace(/\p{L}+/u, 'EEE');
  return orders.map(
    ([one, two, three]) => `${start}${one}${mark}${two}${nextMark}${three}${gap}${clock ? clockFormat(clock) : ''}`,
  );
}

function clockFormat([, seconds, fraction, half, offset]: RegExpExecArray): string {
  const parts = [
    half ? 'hh:mm' : 'HH:mm',
    seconds && ':ss',
    fraction?.replace(/\d+/, (digits) => 'S'.repeat(Math.min(digits.length, 9))),
    half?.replace(/\S+/, 'a'),
    offset?.replace(/\S+/, 'XXX'),
  ];
  return parts.join('');
}

/** Ten digits that start with 1 are the seconds from 2001 to 2033, and each finer unit has three more. */
function countedFormats(cell: string): string[] {
  const digits = cell.search(/\.|$/);
  const format = cell.startsWith('1')
    ? EPOCH_FORMATS[(digits - 10) / 3]
    : cell.startsWith('20') && PACKED.get(cell.length);
  return format ? [format] : [];
}
