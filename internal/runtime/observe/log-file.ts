import { appendFileSync, mkdirSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname, join, parse } from 'node:path';
import { MIB } from '../../core/base/units.ts';
import type { LoggerSettings } from '../config/schema.ts';

const ROTATE_AT_BYTES = 10 * MIB;
const DAY_MS = 86_400_000;

/** Throws if the file cannot be written now. Later failures are dropped, since a full disk must not stop the program. */
export function logFile({ path, rotate, rotate_max_age_days }: LoggerSettings['file']): { write(line: string): void } {
  mkdirSync(dirname(path), { recursive: true });
  appendFileSync(path, '');
  if (rotate) removeRotated(path, rotate_max_age_days * DAY_MS || Infinity);
  return {
    write(line) {
      try {
        appendFileSync(path, line);
        if (rotate && statSync(path).size >= ROTATE_AT_BYTES) setAside(path);
      } catch {
        // There is nowhere to say so.
      }
    },
  };
}

function setAside(path: string): void {
  const { name, ext } = parse(path);
  const { mode } = statSync(path);
  removeRotated(path, 0);
  renameSync(path, join(dirname(path), `${name}-${new Date().toISOString().slice(0, -1).replaceAll(':', '-')}${ext}`));
  appendFileSync(path, '', { mode });
}

function removeRotated(path: string, maxAgeMs: number): void {
  const { name, ext } = parse(path);
  const folder = dirname(path);
  for (const file of readdirSync(folder).filter((other) => other.startsWith(`${name}-`) && other.endsWith(ext))) {
    const stamp = file.slice(name.length + 1, file.length - ext.length);
    const [, day, time] = /^(\d{4}-\d\d-\d\d)T(\d\d-\d\d-\d\d\.\d{3})$/.exec(stamp) ?? [];
    if (Date.now() - Date.parse(`${day}T${time?.replaceAll('-', ':')}Z`) > maxAgeMs) rmSync(join(folder, file));
  }
}
