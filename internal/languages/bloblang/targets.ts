/** What a mapping reads and writes, as far as its text says, so that a `workflow` can put its branches in order. */
import type { Targets } from '../../core/component/expressions.ts';
import { parsePath, type Path } from './paths.ts';
import type { Argument, Branches, Program, Statement } from './syntax.ts';

const METADATA_READERS = new Set(['meta', 'metadata', 'root_meta']);

export function targetsOf(program: Program): Targets {
  const reads: Path[] = [];
  const writes: Path[] = [];
  const applying = new Set<string>();

  /** `here` is what `this` stands for, if that is a part of the message. */
  function pathOf(node: Argument | undefined, here: Path | undefined): Path | undefined {
    return node?.type === 'field' && node.base === 'this' && here ? [...here, ...node.path] : undefined;
  }

  function visit(node: Argument | undefined, here: Path | undefined): void {
    const all = (...nodes: (Argument | undefined)[]): void => nodes.forEach((child) => visit(child, here));
    const path = pathOf(node, here);
    if (path !== undefined) reads.push(path);
    switch (node?.type) {
      case 'metadata':
        return void reads.push(metadataPath(node.key));
      case 'get':
        return all(node.target);
      case 'array':
        return all(...node.items);
      case 'object':
        return all(...node.entries.flat());
      case 'not':
        return all(node.operand);
      case 'operator':
      case 'logic':
      case 'coalesce':
        return all(node.left, node.right);
      case 'if':
        return visitBranches(node, here, all);
      case 'match':
        all(node.subject);
        for (const { pattern, body } of node.cases) {
          for (const child of [pattern, body]) visit(child, node.subject ? pathOf(node.subject, here) : here);
        }
        return;
      case 'lambda':
        return all(node.body);
      case 'scoped':
        all(node.target);
        return visit(node.body, node.body.type === 'lambda' ? here : pathOf(node.target, here));
      case 'index':
        return all(node.target, node.index);
      case 'slice':
        return all(node.target, ...node.bounds);
      case 'function':
        if (METADATA_READERS.has(node.name)) reads.push(metadataPath(fixedText(node.args)));
        if (node.name === 'json') reads.push(['payload', ...parsePath(fixedText(node.args))]);
        return all(...node.args);
      case 'method': {
        const subject = pathOf(node.target, here);
        if (node.name === 'apply') visitMap(fixedText(node.args), subject);
        if (node.name === 'exists' && subject) reads.push([...subject, ...parsePath(fixedText(node.args))]);
        return all(node.target, ...node.args);
      }
      default:
    }
  }

  function visitBranches<Body>(
    { branches, otherwise }: Branches<Body>,
    here: Path | undefined,
    visitBody: (body: Body) => void,
  ): void {
    for (const { condition, body } of branches) {
      visit(condition, here);
      visitBody(body);
    }
    if (otherwise !== undefined) visitBody(otherwise);
  }

  function visitMap(name: string, here: Path | undefined): void {
    if (applying.has(name)) return;
    applying.add(name);
    visitStatements(program.maps.get(name) ?? [], here);
    applying.delete(name);
  }

  function visitStatements(statements: readonly Statement[], here: Path | undefined): void {
    for (const statement of statements) {
      if (statement.type === 'if') visitBranches(statement, here, (body) => visitStatements(body, here));
      else visit(statement.value, here);
      if (statement.type === 'assign' && applying.size === 0) writes.push(['payload', ...statement.path]);
      if (statement.type === 'meta') writes.push(metadataPath(statement.key));
    }
  }

  visitStatements(program.statements, ['payload']);
  return { reads, writes };
}

function metadataPath(key: string | undefined): Path {
  return key ? ['metadata', key] : ['metadata'];
}

function fixedText([first]: readonly Argument[]): string {
  if (first?.type !== 'fixed') return '';
  return Array.isArray(first.value) ? first.value.join('.') : String(first.value);
}
