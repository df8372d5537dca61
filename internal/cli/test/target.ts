/** Finds what a test case is aimed at, and makes a config of just that, its mocks and its resources. */
import { resolve } from 'node:path';
import { FatalError } from '../../core/base/errors.ts';
import { isRecord } from '../../core/component/fields.ts';
import { ConfigFile } from '../../runtime/config/config-file.ts';
import { resourceFields } from '../../runtime/config/schema.ts';
import type { TestCase } from './format.ts';

/** A test looks at what the processors make of a message, failed or not. No output follows them. */
const AS_THEY_ARE = { strategy: 'none' };

export function targetOf(
  { target_mapping, target_processors, mocks }: TestCase,
  configPath: string,
  folder: string,
): ConfigFile {
  if (target_mapping !== '') {
    const file = new ConfigFile(resolve(folder, target_mapping), '');
    file.set(['error_handling'], AS_THEY_ARE);
    file.set(['pipeline', 'processors'], [{ mapping: `from ${JSON.stringify(file.name)}` }]);
    return file;
  }

  const [otherFile, target] = target_processors.includes('#') ? target_processors.split('#') : ['', target_processors];
  const file = ConfigFile.read(otherFile ? resolve(folder, otherFile) : configPath);
  for (const [place, mock] of Object.entries(mocks)) {
    const keys = keysOf(place, file);
    const replaced = valueAt(file.data, keys);
    file.set(keys, isRecord(replaced) && isRecord(mock) ? { label: replaced.label, ...mock } : mock);
  }

  const keys = keysOf(target!, file);
  const found = valueAt(file.data, keys);
  if (!isRecord(file.data) || found === undefined) throw new FatalError(`${file.name} has nothing at ${target}`);
  const isResource = keys[0] === 'processor_resources' && keys.length === 2 && isRecord(found);
  const kept = Object.entries(file.data).filter(([key]) => key in resourceFields);
  file.data = {
    ...Object.fromEntries(kept),
    error_handling: AS_THEY_ARE,
    pipeline: { processors: isResource ? [{ resource: found.label }] : [found].flat() },
  };
  return file;
}

/** `place` is a JSON pointer or a label. */
function keysOf(place: string, file: ConfigFile): string[] {
  if (place.startsWith('/'))
    return place
      .split('/')
      .slice(1)
      .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
  const keys = findLabel(file.data, place);
  if (keys === undefined) throw new FatalError(`nothing in ${file.name} has the label "${place}"`);
  return keys;
}

function findLabel(data: unknown, label: string): string[] | undefined {
  if (typeof data !== 'object' || data === null) return undefined;
  if (isRecord(data) && data.label === label) return [];
  for (const [key, child] of Object.entries(data)) {
    const below = key === 'tests' ? undefined : findLabel(child, label);
    if (below) return [key, ...below];
  }
  return undefined;
}

function valueAt(data: unknown, keys: readonly string[]): unknown {
  return keys.reduce((value, key) => (value as Record<string, unknown> | undefined)?.[key], data);
}
