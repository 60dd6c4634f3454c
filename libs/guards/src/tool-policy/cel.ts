import { type ASTNode, Environment, EvaluationError } from '@marcbachmann/cel-js';
import { registerStrictly } from './cel-evaluation.js';
import { preparePattern } from './cel-patterns.js';

const ARITHMETIC: Record<string, (left: number, right: number) => number> = {
  '+': (left, right) => left + right,
  '-': (left, right) => left - right,
  '*': (left, right) => left * right,
  '/': (left, right) => left / right,
  '%': (left, right) => left % right,
};

/** The variables of a CEL expression, by name, with their CEL types. */
export type Variables = Readonly<Record<string, string>>;

export interface Expression {
  readonly evaluate: (facts: object) => unknown;
  /** The keys of `attributes` that it reads by name. */
  readonly attributes: readonly string[];
}

/** Returns a compiler, which throws for an expression that could never give true or false. */
export function celCompiler(variables: Variables): (source: string) => Expression {
  const environment = new Environment({ homogeneousAggregateLiterals: false, enableOptionalTypes: true });
  for (const [name, type] of Object.entries(variables)) environment.registerVariable(name, type);
  // To CEL every JSON number is a double. It compares those with integers, but won't do sums with both.
  for (const [operator, apply] of Object.entries(ARITHMETIC)) {
    const mixed = (left: number | bigint, right: number | bigint) => apply(Number(left), Number(right));
    environment.registerOperator(`double ${operator} int: double`, mixed);
    environment.registerOperator(`int ${operator} double: double`, mixed);
  }
  const strict = environment.clone();
  registerStrictly(strict);

  return (source) => {
    const { valid, type, error } = environment.check(source);
    if (!valid) throw new Error(error?.summary);
    if (type !== 'bool' && type !== 'dyn') throw new Error(`it gives ${type}, not true or false`);
    // The line break ends any comment.
    const parsed = strict.parse(`strictly(${source}\n)`);
    const nodes = nodesIn(parsed.ast);
    for (const { op, args } of nodes) if (op === 'rcall' && args[0] === 'matches') args[2].forEach(preparePattern);
    const evaluate = (facts: object) => {
      try {
        return parsed(toContext(Object.keys(variables), facts)) as unknown;
      } catch (cause) {
        throw cause instanceof EvaluationError ? new Error(cause.summary, { cause }) : cause;
      }
    };
    return { evaluate, attributes: nodes.flatMap(attributeReadBy) };
  };
}

function nodesIn(part: unknown): ASTNode[] {
  if (Array.isArray(part)) return part.flatMap(nodesIn);
  const isNode = typeof part === 'object' && part !== null && 'op' in part;
  return isNode ? [part as ASTNode, ...nodesIn((part as ASTNode).args)] : [];
}

function attributeReadBy({ op, args }: ASTNode): string[] {
  if (op !== '.' && op !== '.?' && op !== '[]' && op !== '[?]') return [];
  const [holder, key] = args;
  if (holder.op !== 'id' || holder.args !== 'attributes') return [];
  if (typeof key === 'string') return [key];
  return key.op === 'value' && typeof key.args === 'string' ? [key.args] : [];
}

/** So that a large input is converted once, however many rules read it. */
const converted = new WeakMap<object, unknown>();

/** Reads a fact only when the expression does, as reading one may throw. */
function toContext(names: readonly string[], facts: object): Record<string, unknown> {
  const context = {};
  for (const name of names) {
    const get = () => {
      const fact: unknown = Reflect.get(facts, name);
      if (typeof fact !== 'object' || fact === null) return fact;
      if (!converted.has(fact)) converted.set(fact, toCelValue(fact));
      return converted.get(fact);
    };
    Object.defineProperty(context, name, { get, enumerable: true });
  }
  return context;
}

/** The library tells an object's type by its `constructor`, which JSON may hold as a key. */
function toCelValue(value: unknown): unknown {
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return value;
  if (Array.isArray(value)) return value.map(toCelValue);
  return new Map(Object.entries(value).map(([key, item]) => [key, toCelValue(item)]));
}
