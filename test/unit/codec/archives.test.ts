import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { unzipSync, zipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { Refusal } from '../../../internal/core/base/errors.ts';
import { Message } from '../../../internal/core/message/message.ts';
import { encodeBinaryArchive, readBinaryArchive } from '../../../internal/formats/archives/binary-archive.ts';
import { readTar, streamTar, writeTar } from '../../../internal/formats/archives/tar.ts';
import { readZip, writeZip } from '../../../internal/formats/archives/zip.ts';
import { workspace } from '../../support/tiffin.ts';

const LONG_NAME = `${'folder/'.repeat(20)}file.txt`;
const FILES = { 'a.txt': 'hello', empty: '', 'größe.csv': 'x'.repeat(512), [LONG_NAME]: 'deep '.repeat(300) };
const entries = Object.entries(FILES).map(([name, text]) => ({ name, bytes: Buffer.from(text) }));
const asFiles = (read) => Object.fromEntries([...read].map(({ name, bytes }) => [name, Buffer.from(bytes).toString()]));

function expectEveryCutRefused(archive, read, end = archive.length) {
  for (let length = 1; length < end; length++) expect(() => [...read(archive.subarray(0, length))]).toThrow(Refusal);
}

describe('binary', () => {
  const archive = encodeBinaryArchive([Message.of('ab'), Message.of(''), Message.ofValue({ n: 1 })]);

  test("has Bento's bytes", () => {
    expect(archive.toString('hex')).toBe('0000000300000002616200000000000000077b226e223a317d');
    expect([...readBinaryArchive(archive)].map(String)).toEqual(['ab', '', '{"n":1}']);
  });

  test('is refused when cut', () => expectEveryCutRefused(archive, readBinaryArchive));
});

describe('tar', () => {
  const archive = writeTar(entries, new Date());

  test.each(['gnu', 'pax', 'ustar'])("reads the tar command's %s format", (format) => {
    const { folder, path } = workspace(FILES);
    mkdirSync(path('bare'));
    const made = execFileSync('tar', ['-c', `--format=${format}`, ...Object.keys(FILES), 'bare'], { cwd: folder });
    expect(asFiles(readTar(made))).toEqual({ ...FILES, 'bare/': '' });
  });

  test('is read by the tar command', () => {
    const { folder, read } = workspace();
    execFileSync('tar', ['-x'], { cwd: folder, input: archive, stdio: 'pipe' });
    for (const [name, text] of Object.entries(FILES)) expect(read(name)).toBe(text);
  });

  test('is refused when cut, also between entries', () =>
    expectEveryCutRefused(archive, readTar, archive.length - 512));

  test('is refused with a damaged header', () => {
    expect(() => [...readTar(Buffer.from(archive).fill('b', 0, 1))]).toThrow('invalid header');
  });

  test('streams up to an entry that is over the limit', async () => {
    async function* chunks() {
      for (let at = 0; at < archive.length; at += 100) yield archive.subarray(at, at + 100);
    }
    const names = [];
    const reading = async () => {
      for await (const { name } of streamTar(chunks(), 512)) names.push(name);
    };
    await expect(reading()).rejects.toThrow('limit of 512 bytes');
    expect(names).toEqual(['a.txt', 'empty', 'größe.csv']);
  });
});

describe('zip', () => {
  const archive = writeZip(entries, new Date());

  test('agrees with another implementation, both ways', () => {
    expect(asFiles(Object.entries(unzipSync(archive)).map(([name, bytes]) => ({ name, bytes })))).toEqual(FILES);
    const theirs = zipSync(Object.fromEntries(entries.map(({ name, bytes }) => [name, bytes])));
    expect(asFiles(readZip(Buffer.from(theirs), Infinity))).toEqual(FILES);
  });

  test('holds more than 65,535 entries', () => {
    const many = Array.from({ length: 66_000 }, (_, n) => ({ name: `${n}`, bytes: Buffer.from('x') }));
    const large = writeZip(many, new Date());
    expect([...readZip(large, Infinity)]).toHaveLength(66_000);
    expect(Object.keys(unzipSync(large))).toHaveLength(66_000);
  });

  test('is refused when cut', () => expectEveryCutRefused(archive, (cut) => readZip(cut, Infinity)));

  test('is refused when an entry is damaged', () => {
    const damaged = Buffer.from(archive);
    damaged[archive.indexOf('hello')] ^= 1;
    expect(() => [...readZip(damaged, Infinity)]).toThrow('checksum error in "a.txt"');
  });

  test('is refused before its first entry if all of them pass the limit', () => {
    expect(() => readZip(archive, 2_000).next()).toThrow('limit of 2000 bytes');
  });
});
