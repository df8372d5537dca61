/** The abbreviations of the IANA database, by the English names that `Intl` has instead. Standard time comes first. */
const ABBREVIATIONS: ReadonlyMap<string, readonly [standard: string, summer?: string]> = new Map([
  ['Alaska', ['AKST', 'AKDT']],
  ['American Samoa', ['SST']],
  ['Atlantic', ['AST', 'ADT']],
  ['Australian Central', ['ACST', 'ACDT']],
  ['Australian Eastern', ['AEST', 'AEDT']],
  ['Australian Western', ['AWST', 'AWDT']],
  ['British', ['GMT', 'BST']],
  ['Central', ['CST', 'CDT']],
  ['Central Africa', ['CAT']],
  ['Central European', ['CET', 'CEST']],
  ['Central Indonesia', ['WITA']],
  ['Chamorro', ['ChST']],
  ['China', ['CST', 'CDT']],
  ['Coordinated Universal', ['UTC']],
  ['Cuba', ['CST', 'CDT']],
  ['East Africa', ['EAT']],
  ['Eastern', ['EST', 'EDT']],
  ['Eastern European', ['EET', 'EEST']],
  ['Eastern Indonesia', ['WIT']],
  ['Greenwich Mean', ['GMT']],
  ['Hawaii-Aleutian', ['HST', 'HDT']],
  ['Hong Kong', ['HKT', 'HKST']],
  ['India', ['IST']],
  ['Irish', ['IST']],
  ['Israel', ['IST', 'IDT']],
  ['Japan', ['JST', 'JDT']],
  ['Korean', ['KST', 'KDT']],
  ['Mexican Pacific', ['MST', 'MDT']],
  ['Moscow', ['MSK', 'MSD']],
  ['Mountain', ['MST', 'MDT']],
  ['New Zealand', ['NZST', 'NZDT']],
  ['Newfoundland', ['NST', 'NDT']],
  ['Pacific', ['PST', 'PDT']],
  ['Pakistan', ['PKT', 'PKST']],
  ['Philippine', ['PST', 'PDT']],
  ['Samoa', ['SST']],
  ['South Africa', ['SAST']],
  ['Taipei', ['CST', 'CDT']],
  ['Taiwan', ['CST', 'CDT']],
  ['West Africa', ['WAT']],
  ['Western European', ['WET', 'WEST']],
  ['Western Indonesia', ['WIB']],
  ['Yukon', ['MST']],
]);

/** These share their English name with a zone that has an abbreviation, and have none themselves. */
const UNABBREVIATED = new Set(['Antarctica/Casey', 'Antarctica/Troll', 'Asia/Colombo', 'Europe/Minsk', 'Pacific/Apia']);

/** `CEST` for `Central European Summer Time`. Undefined for a zone that goes by its offset. */
export function abbreviate(zone: string, longName: string): string | undefined {
  if (UNABBREVIATED.has(zone)) return undefined;
  const [, region = '', season] = /^(.+?)(?: (Standard|Summer|Daylight))? Time$/.exec(longName) ?? [];
  return ABBREVIATIONS.get(region)?.[season === 'Summer' || season === 'Daylight' ? 1 : 0];
}
