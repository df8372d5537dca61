/** Tables of what processors make of a batch. All of a file's cases go through one process. */
import { parse } from 'yaml';

/** A message is shown as its content, or as an object if it has metadata or an error. */
type Shown = string | { content: string; metadata?: object; error?: string };

export interface Case {
  name: string;
  /** The contents of one batch. */
  given: string[];
  processors: object[];
  /** The batches that come out. These are Bento's too, unless `differs` says why not. */
  gives: Shown[][];
  differs?: string;
}

export interface CaseFile {
  /** Top-level fields of the config. */
  config?: object;
  cases: Case[];
}

export const parseCases = (text: string) => parse(text) as CaseFile;

export function configFor({ config, cases }: CaseFile) {
  const inputs = cases.map(({ given, processors }, number) => ({
    generate: { count: 1, interval: '', mapping: `root = ${JSON.stringify(given)}` },
    processors: [
      { unarchive: { format: 'json_array' } },
      { mapping: 'root = this' },
      ...processors,
      { mapping: `root = [${number}, batch_index(), content().string(), @, error()]` },
    ],
  }));
  return { ...config, input: { sequence: { inputs } }, pipeline: { threads: 1 }, output: { stdout: {} } };
}

/** What each case gave, from the program's standard output. */
export function resultsFrom(lines: string[], { cases }: CaseFile) {
  const results = cases.map((): Shown[][] => []);
  for (const line of lines.filter((text) => text.startsWith('['))) {
    const [number, index, content, metadata, error] = JSON.parse(line);
    const extras = { ...(Object.keys(metadata).length > 0 && { metadata }), ...(error !== null && { error }) };
    if (index === 0) results[number].push([]);
    results[number].at(-1)!.push(Object.keys(extras).length > 0 ? { content, ...extras } : content);
  }
  return results;
}
