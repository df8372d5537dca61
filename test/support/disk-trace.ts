/** Records with strace what a process does to `buffer.db` and its log, among what the test notes meanwhile. */
import { readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';

export interface DiskEvent {
  file?: string;
  at?: number;
  bytes?: Buffer;
  size?: number;
  sync?: string;
  create?: string;
  unlink?: string;
  syncFolder?: true;
}

const CALLS = 'openat,pwrite64,ftruncate,fsync,fdatasync,?unlink,unlinkat';
const FILES = ['buffer.db', 'buffer.db-wal', 'buffer.db-journal'];

export function diskTrace<Note>(folder: string) {
  const trace = join(folder, 'trace');
  const notes: [number, Note][] = [];
  const paths = [folder, ...FILES.map((file) => join(folder, file))].flatMap((path) => ['-P', path]);
  return {
    /** With -D the traced program keeps the process id, and so gets the test's signals. */
    command: ['strace', '-Dfyzxx', '--seccomp-bpf', '-s', '100000', '-e', CALLS, ...paths, '-o', trace],
    /** A call is in the trace before its caller goes on. */
    note: (note: Note) => notes.push([statSync(trace).size, note]),
    events(): (DiskEvent & Partial<Note>)[] {
      const calls = [...readFileSync(trace, 'latin1').matchAll(/^\d+ +(\w+)\((.*)\) += .*\n/gm)].flatMap(
        ({ 0: line, 1: call, 2: args, index }) => eventsOf(call!, args!).map((event) => [index + line.length, event]),
      ) as [number, DiskEvent][];
      return [...calls, ...notes].sort(([a], [b]) => a - b).map(([, event]) => event as DiskEvent & Partial<Note>);
    },
  };
}

function eventsOf(call: string, args: string): DiskEvent[] {
  const [first, second] = [...args.matchAll(/[<"]([\\x0-9a-f]+)[>"]/g)].map(([, hex]) =>
    Buffer.from(hex!.replaceAll('\\x', ''), 'hex'),
  );
  const file = basename(String(call.endsWith('at') ? (second ?? first) : first));
  const number = Number(args.slice(args.lastIndexOf(' ')));
  if (call.endsWith('sync')) return [FILES.includes(file) ? { sync: file } : { syncFolder: true }];
  if (call === 'pwrite64') return [{ file, at: number, bytes: second! }];
  if (call === 'ftruncate') return [{ file, size: number }];
  if (call !== 'openat') return [{ unlink: file }];
  return args.includes('O_CREAT') && file !== 'buffer.db' ? [{ create: file }] : [];
}
