/**
 * What a mapping or named map is building: `root`, its variables and metadata.
 *
 * Values are shared, so an object is copied before its first change. For each object that an assignment stores into, a
 * variable holds the mapping's own copy, and later stores go straight to it. The variable is cleared when that object is
 * replaced, or is read and so may be shared again.
 */
import { copyObject, isObject } from '../../../core/message/value.ts';
import { omitField, type Path } from '../paths.ts';
import type { Statement } from '../syntax.ts';
import { DELETED, NOTHING } from '../values.ts';
import { widener, withoutBlanks, type Widener } from './blanks.ts';
import type { Code } from './code.ts';
import { ownField, storeField } from './fields.ts';
import { checked, isMarker, type Place } from './place.ts';
import { asMetadata, assignAnywhere, editedMessage, ownedObject } from './runtime.ts';

interface Owner {
  readonly variable: string;
  readonly children: Map<string, Owner>;
  /** Those that the mapping stores into it. */
  readonly keys: string[];
}

export class Output {
  readonly variables = new Map<string, string>();
  private readonly top: Owner;
  private readonly ownMetadata: string;
  /** In a mutation: whether `root` and `this` are still one document, as they are until `root` itself is assigned. */
  private readonly joined: string | undefined;
  /** How `root` gets blanks, and whether it may still have any. Not in a mutation, whose every change is seen. */
  private readonly blanks: { readonly widen: Widener; readonly remain: string } | undefined;

  /** Declares its variables. The generated function has `root` and `frame` already. */
  constructor(
    private readonly code: Code,
    statements: readonly Statement[],
    mutates: boolean,
  ) {
    this.top = this.newOwner();
    this.ownMetadata = code.variable();
    this.joined = mutates ? code.variable(`root !== ${code.value(NOTHING)}`) : undefined;
    this.declare(statements);
    // Fields under a condition are often left out, and removing their blanks costs more than the room saves.
    const keys = statements.flatMap((each) => (each.type === 'assign' ? each.path.slice(0, 1) : []));
    if (!mutates && keys.length > 0)
      this.blanks = { widen: widener([...new Set(keys)]), remain: code.variable('false') };
  }

  /** Must come before `root` is read or returned. */
  dropBlanks(): void {
    const { code, blanks } = this;
    if (blanks === undefined) return;
    code.block(`if (${blanks.remain})`, () => {
      code.line(`root = ${code.call(withoutBlanks, 'root')}; ${blanks.remain} = false;`);
      code.line(`${this.top.variable} = undefined;`);
    });
  }

  get mutates(): boolean {
    return this.joined !== undefined;
  }

  private newOwner(): Owner {
    return { variable: this.code.variable(), children: new Map(), keys: [] };
  }

  private declare(statements: readonly Statement[]): void {
    for (const statement of statements) {
      if (statement.type === 'if') {
        for (const { body } of statement.branches) this.declare(body);
        this.declare(statement.otherwise ?? []);
      } else if (statement.type === 'let') {
        if (!this.variables.has(statement.name)) this.variables.set(statement.name, this.code.variable());
      } else if (statement.type === 'assign') {
        let owner = this.top;
        for (const [depth, key] of statement.path.entries()) {
          owner.keys.push(key);
          if (depth === statement.path.length - 1) break;
          if (!owner.children.has(key)) owner.children.set(key, this.newOwner());
          owner = owner.children.get(key)!;
        }
      }
    }
  }

  private ownerAt(path: Path): Owner | undefined {
    return path.reduce<Owner | undefined>((owner, key) => owner?.children.get(key), this.top);
  }

  /** Gives up the right to change in place whatever is at `path`, or inside it. */
  release(path: Path): void {
    const all = ({ variable, children }: Owner): string[] => [variable, ...[...children.values()].flatMap(all)];
    const owner = this.ownerAt(path);
    if (owner !== undefined) this.code.line(`${all(owner).join(' = ')} = undefined;`);
  }

  /** In a mutation, brings the message that functions see up to date. */
  showEdits(part: 'payload' | 'metadata'): void {
    if (!this.mutates) return;
    if (part === 'payload') this.release([]);
    this.code.line(`frame.message = ${this.code.call(editedMessage, 'frame')};`);
  }

  assign(path: Path, value: string, place: Place): void {
    const { code, joined } = this;
    if (path.length === 0) {
      code.line(`root = ${value};`);
      if (joined) code.line(`${joined} = false;`);
    } else {
      code.escapable((done) => {
        this.storeInPlace(path, value, done);
        code.line(`root = ${checked(place, code.call(assignAnywhere, 'root', code.value(path), value))};`);
        this.release([]);
      });
      if (joined) code.line(`if (${joined}) document = frame.edited = root;`);
    }
    this.release(path);
  }

  /** Handles a path that goes through objects alone, and then runs `done`. */
  private storeInPlace(path: Path, value: string, done: string): void {
    const { code } = this;
    const above = path.slice(0, -1);
    const key = path.at(-1)!;
    const parent = this.ownerAt(above)!.variable;
    code.block(`if (!${isMarker(code, value, DELETED)})`, () => {
      this.own(above, path[0]!);
      code.line(`if (${parent} !== undefined) { ${storeField(code, parent, key, value)} ${done} }`);
    });
    if (above.length > 0) return;
    const remaining = code.call(omitField, 'root', code.value(key));
    code.line(`else if (${code.call(isObject, 'root')}) { root = ${parent} = ${remaining}; ${done} }`);
  }

  /** `topKey` is the field of `root` that is stored straight afterwards. */
  private own(path: Path, topKey: string): void {
    const { code, blanks } = this;
    const { variable, keys } = this.ownerAt(path)!;
    const owned = (value: string): string => code.call(ownedObject, value, code.value(keys));
    code.block(`if (${variable} === undefined)`, () => {
      if (path.length === 0 && blanks) {
        code.line(`if ((${variable} = ${code.call(blanks.widen, 'root')}) !== undefined)`);
        code.line(`{ root = ${variable}; ${blanks.remain} = true; } else`);
      } else if (path.length === 0 && this.mutates) {
        code.line(
          `if ((${variable} = ${code.call(widener([topKey]), 'root')}) !== undefined) root = ${variable}; else`,
        );
      }
      if (path.length === 0) return code.line(`root = (${variable} = ${owned('root')}) ?? root;`);
      const above = path.slice(0, -1);
      const key = path.at(-1)!;
      const parent = this.ownerAt(above)!.variable;
      this.own(above, topKey);
      code.line(`if (${parent} !== undefined) ${variable} = ${owned(ownField(code, parent, key))};`);
      code.line(`if (${variable} !== undefined) ${storeField(code, parent, key, variable)}`);
    });
  }

  assignVariable(name: string, value: string): void {
    this.code.line(`${this.variables.get(name)} = ${value} === ${this.code.value(DELETED)} ? undefined : ${value};`);
  }

  assignMetadata(key: string | undefined, value: string, place: Place): void {
    const { code, ownMetadata } = this;
    if (key === undefined) {
      code.line(`frame.metadata = ${checked(place, code.call(asMetadata, value))}; ${ownMetadata} = undefined;`);
      return;
    }
    const remaining = code.call(omitField, 'frame.metadata', code.value(key));
    code.line(`if (${value} === ${code.value(DELETED)}) frame.metadata = ${ownMetadata} = ${remaining};`);
    code.block('else', () => {
      code.line(`frame.metadata = ${ownMetadata} ??= ${code.call(copyObject, 'frame.metadata')};`);
      code.line(storeField(code, ownMetadata, key, value));
    });
  }
}
