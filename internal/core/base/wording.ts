/** Sizes, times and commands as an operator reads them. */
import { resolve } from 'node:path';

const SIZE_UNITS = ['B', 'kB', 'MB', 'GB', 'TB'];

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), SIZE_UNITS.length - 1);
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${SIZE_UNITS[power]}`;
}

export function formatSeconds(exact: number): string {
  const seconds = Math.round(exact);
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (hours >= 24) return `${Math.floor(hours / 24)}d ${hours % 24}h`;
  if (hours > 0) return `${hours}h ${minutes % 60}m`;
  return minutes > 0 ? `${minutes}m ${seconds % 60}s` : `${seconds}s`;
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;
}

/** A path as it must be written in a command to paste. */
export function shellWord(path: string): string {
  return /^[\w./@:+,=-]+$/.test(path) ? path : `'${path.replaceAll("'", `'\\''`)}'`;
}

/** A `tiffin buffer` command on this file, which works from any folder. */
export function bufferCommand(command: string, path: string, ...rest: string[]): string {
  return ['tiffin buffer', command, ...[resolve(path), ...rest].map(shellWord)].join(' ');
}
