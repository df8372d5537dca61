import { describeError } from '../core/base/errors.ts';
import { problemsIn } from '../runtime/config/load.ts';
import { ConfigError, describeProblems, type Problem } from '../runtime/config/problems.ts';
import { Service } from '../runtime/engine/service.ts';
import { expandPaths, readConfig, type Setup } from './options.ts';

export interface LintOptions extends Setup {
  readonly skipEnvVarCheck?: boolean;
}

export async function lint(patterns: readonly string[], options: LintOptions): Promise<number> {
  const paths = await expandPaths([...patterns, ...(options.config === undefined ? [] : [options.config])]);
  if (paths.length === 0) console.error('No config files were named or found.');
  let failed = paths.length === 0;
  for (const path of paths) {
    try {
      const problems = (await problemsOf(path, options)).filter(
        ({ path: field, severity }) => !(options.skipEnvVarCheck && severity === 'lint' && field.length === 0),
      );
      if (problems.length > 0) console.error(describeProblems(problems));
      failed ||= problems.some(({ severity }) => severity !== 'unresolved');
    } catch (error) {
      console.error(describeError(error));
      failed = true;
    }
  }
  return failed ? 1 : 0;
}

async function problemsOf(path: string, options: Setup): Promise<readonly Problem[]> {
  try {
    const config = await readConfig(path, options);
    new Service(config, true).build(config);
    return problemsIn(config.files);
  } catch (error) {
    if (error instanceof ConfigError) return error.problems;
    throw error;
  }
}
