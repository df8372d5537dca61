/** Names a file that is no text by its first bytes. */

/** How many bytes that takes. */
export const SIGNATURE_BYTES = 16;
export const GZIP = 'a gzip file';

const SIGNATURES: readonly (readonly [RegExp, string])[] = [
  [/^\x1f\x8b\x08/, GZIP],
  [/^PK\x03\x04/, 'an Excel workbook (.xlsx) or another zip archive'],
  [/^\xd0\xcf\x11\xe0/, 'an Excel workbook (.xls) or another Office document'],
  [/^\x28\xb5\x2f\xfd/, 'a zstd file'],
  [/^BZh\d1AY&SY/, 'a bzip2 file'],
  [/^\xfd7zXZ/, 'an xz file'],
  [/^7z\xbc\xaf/, 'a 7-Zip archive'],
  [/^SQLite format 3\0/, 'an SQLite database'],
  [/^PAR1\x15/, 'a Parquet file'],
  [/^\x89HDF|^CDF[\x01\x02\x05]/, 'an HDF5 or NetCDF file'],
  [/^TDSm[\0-\xff]\0\0\0/, 'a TDMS file'],
  [/^%PDF-\d/, 'a PDF document'],
  [/^\x89PNG|^\xff\xd8\xff/, 'an image'],
];

/** Such as `a gzip file`. */
export function binaryFormat(start: Buffer): string | undefined {
  const text = start.toString('latin1', 0, SIGNATURE_BYTES);
  return SIGNATURES.find(([signature]) => signature.test(text))?.[1];
}
