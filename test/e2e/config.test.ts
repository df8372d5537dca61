import { describe, expect, it } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { linesOf, workspace } from '../support/tiffin.ts';

const lint = (yaml: string, args: string[] = []) =>
  workspace({ 'a.yaml': yaml }).command(['lint', ...args, 'a.yaml']).exited;

describe('lint', () => {
  it('gives every mistake at once, each with its place and the nearest name', async () => {
    const { code, stderr } = await lint(`input:
  generate:
    maping: root = 1
    count: many
pipeline:
  processors:
    - splt: {}
    - mapping: |
        root = this
        root.a = this.b.uppercas()
output:
  kafka: { topic: x }
shutdown_timeout: 5 minutes
loger: {}
`);
    expect(code).toBe(1);
    expect(linesOf(stderr).filter((line) => line.startsWith('a.yaml'))).toEqual([
      'a.yaml:2:3: input.generate.mapping: this field is required',
      'a.yaml:3:5: input.generate.maping: unknown field; did you mean "mapping"?',
      'a.yaml:4:5: input.generate.count: expected a number, not text',
      'a.yaml:7:7: pipeline.processors.0.splt: unknown processor; did you mean "split"?',
      expect.stringMatching(/^a.yaml:10:25: pipeline.processors.1.mapping: .*did you mean "uppercase"/),
      "a.yaml:12:3: output.kafka: Bento's kafka output is not supported",
      expect.stringMatching(/^a.yaml:13:1: shutdown_timeout: "5 minutes" is not a duration/),
      'a.yaml:14:1: loger: unknown field; did you mean "logger"?',
    ]);
    expect(stderr).not.toMatch(/^\s+at /m);
  });

  it("accepts a field that Tiffin lacks only at Bento's default", async () => {
    expect((await lint('http: { debug_endpoints: false }\ntracer: { none: {} }\nbuffer: { none: {} }')).code).toBe(0);
    expect((await lint('http: { debug_endpoints: true }')).stderr).toMatch(/http.debug_endpoints: .* not supported/);
  });

  it('quotes no password that broke the YAML', async () => {
    const { stderr } = await lint('http:\n  basic_auth:\n    salt: *hunter2\n    realm: >hunter2\n');
    expect(stderr).toMatch(/^a.yaml:3:11: .*put it in quotes\na.yaml:4:/);
    expect(stderr).not.toContain('hunter2');
  });

  it('takes a final ---, but no second config', async () => {
    expect((await lint('input: &all { broker: { inputs: [*all] } }\n')).stderr).toMatch(
      /^a.yaml:1:34: .*its own anchor/,
    );
    expect((await lint('input: { stdin: {} }\n---\n# the end\n')).code).toBe(0);
    expect((await lint('input: { stdin: {} }\n---\noutput: {}\n')).stderr).toMatch(/^a.yaml:2:1: .*starts a second/);
  });

  it('finds a field that came in through a merge key', async () => {
    const { stderr } = await lint('tests: [&base { codec: linez }]\noutput:\n  stdout:\n    <<: *base\n');
    expect(stderr).toMatch(/^a.yaml:1:17: output.stdout.codec: /);
  });

  it('reports broken YAML, a missing file and an unset variable', async () => {
    expect((await lint('input:\n  stdin: {\n')).stderr).toMatch(/^a.yaml:3:1: /);
    expect((await workspace().command(['lint', 'none.yaml']).exited).stderr).toBe('none.yaml: there is no such file\n');
    const unset = 'output: { file: { path: "${TIFFIN_UNSET}" } }';
    expect((await lint(unset)).stderr).toMatch(/^a.yaml:1:26: the environment variable TIFFIN_UNSET is not set/);
    expect((await lint(unset, ['--skip-env-var-check'])).code).toBe(0);
  });
});

describe('running a config', () => {
  const saying = (text: string) =>
    `input: { generate: { count: 1, mapping: 'root = "${text}"' } }\noutput: { stdout: {} }`;

  it('fills in variables from the environment, from -e and from defaults', async () => {
    const folder = workspace({ '.env': 'B="from file"\n' });
    const { lines } = await folder.run(saying('${A} ${B} ${C:fallback} ${D:empty} ${{E}}'), {
      env: { A: 'a', D: '' },
      args: ['-e', '.env'],
    });
    expect(lines).toEqual(['a from file fallback empty ${E}']);
  });

  it('reads the variables after a byte order mark, an indented comment and a line of spaces', async () => {
    const folder = workspace({ '.env': '\uFEFFA=1\n  # a comment\nB=2\n   \nC=3\r\n\texport D=4' });
    const { lines } = await folder.run(saying('${A:no} ${B:no} ${C:no} ${D:no}'), { args: ['-e', '.env'] });
    expect(lines).toEqual(['1 2 3 4']);
  });

  it('takes -c and -s before the command, as Bento does', async () => {
    const folder = workspace({ 'a.yaml': saying('x') });
    const args = [
      '-s',
      'http.enabled=false',
      '-s',
      'input.generate.count=2',
      '-s',
      'input.generate.interval=',
      '--log.level',
      'off',
    ];
    expect(await folder.command([...args, '-c', 'a.yaml']).exited).toMatchObject({
      code: 0,
      lines: ['x', 'x'],
      stderr: '',
    });
    expect((await folder.command([...args, 'run', 'a.yaml']).exited).lines).toEqual(['x', 'x']);
  });

  it('runs despite an unknown field only under --chilled', async () => {
    const config = `${saying('x')}\nextra: 1`;
    expect(await workspace().run(config)).toMatchObject({ code: 1, lines: [] });
    expect(await workspace().run(config, { args: ['--chilled'] })).toMatchObject({ code: 0, lines: ['x'] });
  });

  it('reads a number in a text field as it was written', async () => {
    const folder = workspace();
    await folder.run('input: { stdin: {} }\noutput: { file: { path: 007 } }', { stdin: 'x\n' });
    expect(folder.read('007')).toBe('x\n');
  });

  it('finds resources in other files, and names one that is missing', async () => {
    const folder = workspace({
      'more/r.yaml': 'processor_resources: [{ label: shout, mapping: root = content().uppercase() }]',
    });
    const config = 'pipeline: { processors: [{ resource: shout }] }';
    expect((await folder.run(config, { stdin: 'x\n', args: ['-r', 'more/*.yaml'] })).lines).toEqual(['X']);
    expect((await folder.run(config, { stdin: 'x\n' })).stderr).toContain(
      'nothing in processor_resources has the label "shout"',
    );
  });

  it('prints its version', async () => {
    expect((await workspace().command(['--version']).exited).lines).toEqual([manifest.version]);
  });
});
