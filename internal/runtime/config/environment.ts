const VARIABLE = /\$\{\{([\w.]+(?::[^}]*)?)\}\}|\$\{([\w.]+)(?::((?:\$\{[^}]+\}|[^}])*))?\}/g;

export interface Substituted {
  readonly text: string;
  /** Variables with no value and no default, each with its offset in `text`. */
  readonly missing: readonly { name: string; offset: number }[];
}

/** Replaces `${NAME}` and `${NAME:default}` in a config's text, before it is read as YAML. `${{NAME}}` is the literal. */
export function substituteEnvironment(source: string, environment: NodeJS.ProcessEnv): Substituted {
  const missing: { name: string; offset: number }[] = [];
  let growth = 0;
  const text = source.replace(VARIABLE, (whole, literal?: string, name?: string, fallback?: string, at?: number) => {
    const value = name !== undefined && Object.hasOwn(environment, name) ? environment[name] : undefined;
    if (name !== undefined && value === undefined && fallback === undefined)
      missing.push({ name, offset: at! + growth });
    // A line break would end the YAML value early, so it becomes an escape for use between double quotes.
    const replacement = literal === undefined ? value?.replaceAll('\n', '\\n') || (fallback ?? '') : `\${${literal}}`;
    growth += replacement.length - whole.length;
    return replacement;
  });
  return { text, missing };
}
