/** Weighs the troubles of a stream's parts. A failing output only degrades its stream while rows have a way round it. */
import type { Finding, Verdict } from '../../core/component/health.ts';
import type { HealthBoard } from './board.ts';
import { branchesOf, type Branch } from '../config/outline.ts';
import type { PartHealth } from './part.ts';

export function verdictOf(findings: readonly Pick<Finding, 'health'>[]): Verdict {
  if (findings.some(({ health }) => health === 'failing')) return 'failing';
  return findings.length > 0 ? 'degraded' : 'healthy';
}

/** `command` is the next step of a part's trouble that has none of its own. */
export function findingsOn(
  board: HealthBoard,
  output?: Branch,
  command?: (path: string) => string | undefined,
): Finding[] {
  const bypassed = output ? bypassedOutputs(output, board) : new Map<PartHealth, string>();
  return board.all.flatMap(({ owner: { label, path, definition }, health }) =>
    health.troubles.map((trouble): Finding => {
      const detour = trouble.health === 'failing' ? bypassed.get(health) : undefined;
      return {
        ...trouble,
        ...(detour && { health: 'degraded', advice: [detour, trouble.advice ?? []].flat().join(' ') }),
        command: trouble.command ?? (trouble.detail && command?.(path)),
        part: definition ? label || definition.name : '',
        label,
        path,
      };
    }),
  );
}

/** Each with what becomes of its rows. */
function bypassedOutputs(root: Branch, board: HealthBoard): Map<PartHealth, string> {
  const bypassed = new Map<PartHealth, string>();
  const outputsIn = ({ children }: Branch): Branch[] =>
    children.filter(({ config }) => config.definition.kind === 'output');
  const isFailing = ({ config }: Branch): boolean => verdictOf(board.find(config)?.troubles ?? []) === 'failing';
  const delivers = (branch: Branch): boolean =>
    !isFailing(branch) && (outputsIn(branch).length === 0 || outputsIn(branch).some(delivers));

  function blocks(branch: Branch): boolean {
    const { definition, settings } = branch.config;
    const children = outputsIn(branch);
    const blocked = children.filter(blocks);
    const detour = definition.bypasses?.(settings);
    const isBypassed = detour === 'by dropping' || (detour === 'to another' && blocked.length < children.length);
    for (const { config } of isBypassed ? blocked.flatMap(branchesOf) : []) {
      const health = board.find(config);
      if (health)
        bypassed.set(health, detour === 'by dropping' ? 'Its rows are dropped.' : 'A fallback takes its rows.');
    }
    return isFailing(branch) || (blocked.length > 0 && !isBypassed);
  }

  blocks(root);
  return delivers(root) ? bypassed : new Map();
}
