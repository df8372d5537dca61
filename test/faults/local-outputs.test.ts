import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { outputFaults, type Space } from '../support/faults/outputs.ts';

const LOCAL = { isLocal: true };

/** Puts a file where the folder `out` should be. */
const blocking = (space: Space) => () => {
  mkdirSync(space.path('out'), { recursive: true });
  renameSync(space.path('out'), space.path('away'));
  space.write('out', '');
  return () => {
    rmSync(space.path('out'));
    renameSync(space.path('away'), space.path('out'));
  };
};

outputFaults('file', { ...LOCAL, canRefuseAll: true }, ({ space }) => ({
  output: { file: { path: 'out/rows' } },
  arrived: () => space.lines('out/rows'),
  refuseAll: blocking(space),
}));

outputFaults('file (a path for each message)', { ...LOCAL, canBePicky: true, canRefuseAll: true }, ({ space }) => {
  mkdirSync(space.path('out/folder'), { recursive: true });
  return {
    output: { file: { path: 'out/${! if content().has_prefix("bad") { "folder" } else { "rows" } }' } },
    arrived: () => space.lines('out/rows'),
    refuseAll: blocking(space),
  };
});

outputFaults('csv_file', { ...LOCAL, unordered: true }, ({ space }) => ({
  output: {
    csv_file: { path: 'out/rows', rotate: { period: '200ms' } },
    processors: [{ mapping: 'root.payload = content().string()' }],
  },
  arrived: () =>
    (existsSync(space.path('out')) ? readdirSync(space.path('out')) : [])
      .filter((name) => name.startsWith('rows'))
      .flatMap((name) => space.read(`out/${name}`).split(/\r?\n/).slice(1, -1)),
}));

// The others have no destination to fail, so standard output shows what they are given.
outputFaults('stdout, reject, drop, sync_response', { ...LOCAL, canBePicky: true }, () => {
  const all = { broker: { outputs: [{ stdout: {} }, { drop: {} }, { sync_response: {} }] } };
  const cases = [{ check: 'content().has_prefix("bad")', output: { reject: 'bad' } }, { output: all }];
  return { output: { switch: { cases } }, arrived: (tiffin) => tiffin.lines() };
});
