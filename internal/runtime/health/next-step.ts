import { dirname, resolve } from 'node:path';
import { shellWord } from '../../core/base/wording.ts';
import { leadFor } from './error-kinds.ts';

/** A command that looks into an error of this kind at this host or file, if there is one. */
export function commandFor(kind: string, subject: string): string | undefined {
  const [, host, port] = /^\[?(\w[\w.:-]*?)\]?:(\d+)(?:[/,]|$)/.exec(subject) ?? [];
  // What follows an interpolation or a wildcard is no path yet.
  const path = shellWord(resolve(subject.replace(/[^/]*(?:\$\{|[*?[,]).*/s, '')));
  const lead = subject === '' ? undefined : leadFor(kind);
  if (host !== undefined) return { network: `nc -vz ${host} ${port}`, name: `getent hosts ${host}` }[lead as string];
  if (lead === 'disk') return `df -h ${shellWord(dirname(resolve(subject)))}`;
  return lead === 'path' ? `namei -l ${path}` : undefined;
}
