import { readFileSync } from 'node:fs';
import { describeError } from '../../core/base/errors.ts';

const VARIABLE = /\$\{\{([\w.]+(?::[^}]*)?)\}\}|\$\{([\w.]+)(?::((?:\$\{[^}]+\}|[^}])*))?\}/g;

export interface Substituted {
  readonly text: string;
  /** Each with its offset in `text`. Only an unset variable may be passed over. */
  readonly problems: readonly { message: string; offset: number; isUnset: boolean }[];
  /** The values that came from files. */
  readonly secrets: readonly string[];
}

/**
 * Replaces `${NAME}` and `${NAME:default}` in a config's text, before it is read as YAML. `${{NAME}}` is the literal.
 * Where `NAME` is unset, `NAME_FILE` may name a file that holds it, as Docker and systemd hand over secrets.
 */
export function substituteEnvironment(source: string, environment: NodeJS.ProcessEnv): Substituted {
  const problems: Substituted['problems'][number][] = [];
  const secrets: string[] = [];
  const variable = (name: string): string | undefined =>
    Object.hasOwn(environment, name) ? environment[name] : undefined;

  function valueOf(name: string, fallback: string | undefined, offset: number): string | undefined {
    const [value, path] = [variable(name), variable(`${name}_FILE`)];
    if (value !== undefined) return value;
    try {
      if (path) return secrets[secrets.push(readFileSync(path, 'utf8').replace(/\r?\n$/, '')) - 1];
      const message = `the environment variable ${name} is not set; write \${${name}:default} if it may be missing`;
      if (fallback === undefined) problems.push({ message, offset, isUnset: true });
    } catch (error) {
      problems.push({ message: `cannot read ${name}_FILE: ${describeError(error)}`, offset, isUnset: false });
    }
    return undefined;
  }

  let growth = 0;
  const text = source.replace(VARIABLE, (whole, literal?: string, name?: string, fallback?: string, at?: number) => {
    const value = name === undefined ? undefined : valueOf(name, fallback, at! + growth);
    // A line break would end the YAML value early, so it becomes an escape for use between double quotes.
    const replacement = literal === undefined ? value?.replaceAll('\n', '\\n') || (fallback ?? '') : `\${${literal}}`;
    growth += replacement.length - whole.length;
    return replacement;
  });
  return { text, problems, secrets };
}
