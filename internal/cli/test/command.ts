import { existsSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { describeError } from '../../core/base/errors.ts';
import { ignoreAck } from '../../core/component/transaction.ts';
import { jsonText } from '../../core/message/json-write.ts';
import { Message, type Batch, type Metadata } from '../../core/message/message.ts';
import type { Value } from '../../core/message/value.ts';
import { ConfigFile } from '../../runtime/config/config-file.ts';
import { checkFile, loadConfig, refuseProblems } from '../../runtime/config/load.ts';
import { Lifetime } from '../../runtime/engine/lifetime.ts';
import { Service } from '../../runtime/engine/service.ts';
import { AckJoin } from '../../runtime/flow/ack-join.ts';
import { processAll } from '../../runtime/flow/chain.ts';
import { expandPaths, readResources, type Setup } from '../options.ts';
import { unmetConditions } from './conditions.ts';
import { testFile, type InputMessage, type TestCase } from './format.ts';
import { targetOf } from './target.ts';

const EXTENSION = /(_bento_test)?(\.ya?ml)$/;

/** Tests are in a config's own `tests`, or beside it in `NAME_bento_test.yaml`. Either file may be named. */
export async function test(patterns: readonly string[], logLevel: string, setup: Setup): Promise<number> {
  const configPaths = new Set((await expandPaths(patterns)).map((path) => path.replace(EXTENSION, '$2')));
  let [passed, failed] = [0, 0];
  for (const configPath of configPaths) {
    const beside = configPath.replace(EXTENSION, '_bento_test$2');
    const testPath = existsSync(beside) ? beside : configPath;
    const failures: string[] = [];
    let cases: TestCase[] = [];
    try {
      cases = await readCases(testPath, setup);
    } catch (error) {
      failures.push(describeError(error));
    }
    for (const each of cases) {
      const unmet = await withEnvironment(each.environment, () => runCase(each, configPath, logLevel, setup)).catch(
        (error: unknown) => [describeError(error)],
      );
      if (unmet.length === 0) passed++;
      else failures.push(`${each.name}:\n${indented(unmet.join('\n'))}`);
    }
    failed += failures.length;
    if (failures.length > 0) console.log(`Test '${configPath}' failed\n${indented(failures.join('\n'))}`);
    else if (cases.length > 0) console.log(`Test '${configPath}' succeeded`);
  }
  console.log(passed + failed === 0 ? 'No tests were found' : `${passed} passed, ${failed} failed`);
  return failed === 0 && passed > 0 ? 0 : 1;
}

const indented = (text: string): string => text.replace(/^/gm, '  ');

async function readCases(path: string, { vocabulary }: Setup): Promise<TestCase[]> {
  const file = ConfigFile.read(path);
  // A case may set a variable that is missing now.
  if (file.data !== undefined) file.problems.length = 0;
  return (await checkFile(file, testFile, vocabulary)).tests;
}

async function withEnvironment<T>(variables: Readonly<Record<string, string>>, work: () => Promise<T>): Promise<T> {
  const before = { ...process.env };
  Object.assign(process.env, variables);
  try {
    return await work();
  } finally {
    for (const name of Object.keys(variables)) delete process.env[name];
    Object.assign(process.env, before);
  }
}

/** Returns what went wrong. Each case has processors and resources of its own. */
async function runCase(each: TestCase, configPath: string, logLevel: string, setup: Setup): Promise<string[]> {
  const folder = dirname(configPath);
  const target = targetOf(each, configPath, folder);
  target.set(['logger', 'level'], logLevel);
  const config = await loadConfig(target, await readResources(setup), setup.vocabulary);
  const lifetime = new Lifetime();
  const builder = new Service(config, false).resources(config, lifetime);
  const processor = builder.processors(config.settings.pipeline.processors);
  refuseProblems(config.files, ['error', 'unresolved']);

  const batches = [each.input_batch, ...each.input_batches].filter((batch) => batch.length > 0);
  const inputs = batches.map((batch) => batch.map((message) => inputMessage(message, folder)));
  const results = await processAll(processor, inputs, lifetime.stopped, new AckJoin(ignoreAck));
  lifetime.halt();
  await builder.close();
  return compare(results, each, folder);
}

function inputMessage({ content = '', json_content, file_content, metadata }: InputMessage, folder: string): Message {
  if (file_content !== undefined) return Message.of(readFileSync(resolve(folder, file_content)), metadata as Metadata);
  return Message.of(json_content === undefined ? content : jsonText(json_content as Value), metadata as Metadata);
}

function compare(results: readonly Batch[], { output_batches }: TestCase, folder: string): string[] {
  if (results.length !== output_batches.length)
    return [`expected ${output_batches.length} batches, and got ${results.length}`];
  return results.flatMap((batch, at) => {
    const expected = output_batches[at]!;
    if (batch.length !== expected.length)
      return [`batch ${at}: expected ${expected.length} messages, and got ${batch.length}`];
    return expected.flatMap((conditions, index) => {
      const unmet = unmetConditions(batch, index, conditions, folder);
      const { error } = batch[index]!;
      if (unmet.length > 0 && error !== undefined) unmet.push(`a processor had failed: ${error}`);
      return unmet.map((problem) => `batch ${at} message ${index}: ${problem}`);
    });
  });
}
