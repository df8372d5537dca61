import { isDeepStrictEqual } from 'node:util';
import { stringify } from 'yaml';
import { describeError } from '../core/base/errors.ts';
import { withDefinitions } from '../core/component/define.ts';
import { ConfigFile } from '../runtime/config/config-file.ts';
import { checkFile, loadConfig } from '../runtime/config/load.ts';
import { readTemplate } from '../runtime/config/templates.ts';
import { expandPaths, type Setup } from './options.ts';

export async function lintTemplates(patterns: readonly string[], { vocabulary }: Setup): Promise<number> {
  let exitCode = 0;
  const complain = (error: unknown): void => {
    console.error(describeError(error));
    exitCode = 1;
  };

  for (const path of await expandPaths(patterns)) {
    const template = await readTemplate(path, vocabulary).catch(complain);
    if (!template) continue;
    const { definition } = template;
    const extended = { ...vocabulary, catalogs: withDefinitions(vocabulary.catalogs, [definition]) };
    for (const { name, config = {}, expected } of template.tests) {
      const asFile = (data: unknown): ConfigFile => new ConfigFile(`${path}, test "${name}"`, stringify(data));
      try {
        await loadConfig(asFile({ [`${definition.kind}_resources`]: [{ [definition.name]: config }] }), [], extended);
        const made = definition.expand!(await checkFile(asFile(config), definition.config, extended), '').config;
        if (expected !== undefined && !isDeepStrictEqual(made, expected))
          complain(`${path}, test "${name}": the template gave\n${stringify(made)}`);
      } catch (error) {
        complain(error);
      }
    }
  }
  return exitCode;
}
