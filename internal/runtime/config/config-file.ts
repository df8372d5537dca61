/** A config's YAML as plain data, with the way back from any field to its place in the file. */
import { readFileSync } from 'node:fs';
import {
  isAlias,
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  parse,
  parseDocument,
  visit,
  type Document,
  type Node,
} from 'yaml';
import { describeError, errorCode, FatalError } from '../../core/base/errors.ts';
import { hideSecrets } from '../../core/base/secrets.ts';
import type { Severity } from '../../core/component/define.ts';
import { isRecord } from '../../core/component/fields.ts';
import { integer } from '../../core/message/value.ts';
import { substituteEnvironment } from './environment.ts';
import type { FieldPath, Problem } from './problems.ts';

interface Place {
  readonly key?: Node;
  readonly value: Node | null;
}

export class ConfigFile {
  readonly problems: Problem[] = [];
  /** Undefined if the YAML is broken. */
  data: unknown;
  /** With variables filled in. */
  readonly text: string;
  /** The variables that were read from files. */
  readonly secrets: readonly string[];
  private readonly lines = new LineCounter();
  private readonly document: Document;

  constructor(
    readonly name: string,
    source: string,
    environment: NodeJS.ProcessEnv = process.env,
  ) {
    const { text, problems, secrets } = substituteEnvironment(source, environment);
    this.text = text;
    this.secrets = secrets;
    this.document = parseDocument(text, {
      merge: true,
      intAsBigInt: true,
      lineCounter: this.lines,
      prettyErrors: false,
    });
    for (const { message, offset, isUnset } of problems) this.reportAt(offset, [], message, isUnset ? 'lint' : 'error');
    const mistakes = yamlMistakes(this.document, text);
    for (const { offset, message } of mistakes) this.reportAt(offset, [], message, 'error');
    if (mistakes.length > 0) return;
    if (!text.endsWith('\n')) dropFinalLineBreak(this.document, text.length);
    try {
      this.data =
        this.document.toJS({ reviver: (_, value) => (typeof value === 'bigint' ? integer(value) : value) }) ?? {};
    } catch (error) {
      this.reportAt(0, [], describeError(error), 'error');
    }
  }

  static read(path: string, environment?: NodeJS.ProcessEnv): ConfigFile {
    try {
      return new ConfigFile(path, readFileSync(path, 'utf8'), environment);
    } catch (error) {
      throw new FatalError(
        `${path}: ${errorCode(error) === 'ENOENT' ? 'there is no such file' : describeError(error)}`,
      );
    }
  }

  /** Applies a `-s path.to.field=value`. */
  override(assignment: string): void {
    const [, path, text] = /^([^=]+)=(.*)$/s.exec(assignment) ?? [];
    if (path === undefined) throw new FatalError(`-s takes path.to.field=value, and "${assignment}" has no "="`);
    const keys = path.split('.').map((key) => key.replaceAll('~1', '.').replaceAll('~0', '~'));
    this.set(keys, overrideValue(text!));
  }

  /** The key `-` adds an item to a list. */
  set(keys: readonly string[], value: unknown): void {
    if (this.data !== undefined) this.data = withField(this.data, keys, value);
  }

  report(path: FieldPath, message: string, severity: Severity = 'error'): undefined {
    const { key, value } = this.find(path).place;
    this.reportAt((key ?? value)?.range?.[0] ?? 0, path, message, severity);
  }

  /** Reports a mistake at a line and column of a field's own text. */
  reportWithin(path: FieldPath, line: number, column: number, message: string): undefined {
    const { value } = this.find(path).place;
    if (!isScalar(value) || !value.range) return this.report(path, message);
    const wanted = String(value.value).split('\n')[line - 1] ?? '';
    const firstLine = this.lines.linePos(value.range[0]).line;
    const from = value.type === 'BLOCK_LITERAL' ? this.lines.lineStarts[firstLine + line - 1] : value.range[0];
    const found = this.text.indexOf(wanted, from);
    this.reportAt(found >= 0 && found < value.range[2] ? found + column - 1 : value.range[0], path, message, 'error');
  }

  /** A number or boolean as it was written, for a field that takes text: `007` stays `007`. */
  textOf(path: FieldPath, value: number | bigint | boolean): string {
    const { place, exact } = this.find(path);
    const node = place.value;
    return exact && isScalar(node) && String(node.value) === String(value)
      ? (node.source ?? String(value))
      : String(value);
  }

  private reportAt(offset: number, path: FieldPath, message: string, severity: Severity): void {
    const { line, col } = this.lines.linePos(offset);
    const place = { file: this.name, line: Math.max(line, 1), column: Math.max(col, 1), path };
    this.problems.push({ ...place, message: hideSecrets(message, this.secrets), severity });
  }

  /** The field, or else the nearest one above it that the file has. */
  private find(path: FieldPath): { place: Place; exact: boolean } {
    let place: Place = { value: this.document.contents };
    for (const step of path) {
      const child = this.child(place.value, step);
      if (child === undefined) return { place, exact: false };
      place = child;
    }
    return { place, exact: true };
  }

  private child(parent: unknown, step: string | number): Place | undefined {
    const node = isAlias(parent) ? parent.resolve(this.document) : parent;
    if (isSeq<Node>(node)) return node.items[Number(step)] && { value: node.items[Number(step)]! };
    if (!isMap<Node, Node>(node)) return undefined;
    const pairNamed = (name: string): Place | undefined =>
      node.items.find(({ key }) => isScalar(key) && key.source === name);
    const merged = pairNamed('<<')?.value;
    const bases = isSeq(merged) ? merged.items : [merged];
    return pairNamed(String(step)) ?? bases.map((base) => this.child(base, step)).find(Boolean);
  }
}

/** They quote no value, which may be a password that lacks its quotes. */
function yamlMistakes(document: Document, text: string): { offset: number; message: string }[] {
  const mistakes = document.errors.flatMap(({ code, pos: [offset], message }) => {
    if (code !== 'MULTIPLE_DOCS') return { offset, message: message.replace(/(extra characters|stream): .*/s, '$1') };
    const isEmpty = /^(?:\s|---|#.*(?!.))*$/.test(text.slice(offset));
    return isEmpty ? [] : { offset, message: 'a file holds one config, and this line starts a second' };
  });
  visit(document, {
    Alias(_, alias, ancestors) {
      const anchored = alias.resolve(document);
      if (anchored && !ancestors.includes(anchored)) return;
      const message = anchored
        ? 'an alias cannot stand inside its own anchor'
        : 'no anchor above has this name; if it is text that starts with *, put it in quotes';
      mistakes.push({ offset: alias.range?.[0] ?? 0, message });
    },
  });
  return mistakes;
}

/** The library ends every `|` block with a line break, even at the end of a file that has none. */
function dropFinalLineBreak(document: Document, end: number): void {
  visit(document, {
    Scalar(_, node) {
      if (node.range?.[1] === end && node.type?.startsWith('BLOCK')) node.value = String(node.value).replace(/\n$/, '');
    },
  });
}

/** Lists and objects are read as YAML. Anything else stays text, which the field's own type then converts. */
function overrideValue(text: string): unknown {
  try {
    return /^\s*[[{]/.test(text) ? parse(text) : text;
  } catch {
    return text;
  }
}

function withField(data: unknown, [key, ...rest]: readonly string[], value: unknown): unknown {
  if (key === undefined) return value;
  if (Array.isArray(data) || (!isRecord(data) && /^(\d+|-)$/.test(key))) {
    const items: unknown[] = Array.isArray(data) ? [...(data as unknown[])] : [];
    const index = key === '-' ? items.length : Number(key);
    if (!(index >= 0 && index <= items.length))
      throw new FatalError(`-s names item "${key}" of a list of ${items.length}`);
    items[index] = withField(items[index], rest, value);
    return items;
  }
  const fields = isRecord(data) ? data : {};
  return { ...fields, [key]: withField(fields[key], rest, value) };
}
