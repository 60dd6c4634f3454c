import { type ASTNode, Environment, EvaluationError } from '@marcbachmann/cel-js';

const ARITHMETIC: Record<string, (left: number, right: number) => number> = {
  '+': (left, right) => left + right,
  '-': (left, right) => left - right,
  '*': (left, right) => left * right,
  '/': (left, right) => left / right,
  '%': (left, right) => left % right,
};

/** The variables of a CEL expression, by name, with their CEL types. */
export type Variables = Readonly<Record<string, string>>;

/** Returns a compiler, which throws for an expression that could never give true or false. */
export function celCompiler(variables: Variables): (source: string) => (facts: object) => unknown {
  const environment = new Environment({ homogeneousAggregateLiterals: false, enableOptionalTypes: true });
  for (const [name, type] of Object.entries(variables)) environment.registerVariable(name, type);
  // To CEL every JSON number is a double. It compares those with integers, but won't do sums with both.
  for (const [operator, apply] of Object.entries(ARITHMETIC)) {
    const mixed = (left: number | bigint, right: number | bigint) => {
      const result = apply(Number(left), Number(right));
      // NaN is neither above nor below a limit, so it would slip past a deny rule.
      if (!Number.isFinite(result)) throw new Error(`"${operator}" gave no finite number`);
      return result;
    };
    environment.registerOperator(`double ${operator} int: double`, mixed);
    environment.registerOperator(`int ${operator} double: double`, mixed);
  }

  return (source) => {
    const { valid, type, error } = environment.check(source);
    if (!valid) throw new Error(error?.summary);
    if (type !== 'bool' && type !== 'dyn') throw new Error(`it gives ${type}, not true or false`);
    const evaluate = environment.parse(source);
    checkPatterns(evaluate.ast);
    return (facts) => {
      try {
        return evaluate(toContext(Object.keys(variables), facts)) as unknown;
      } catch (cause) {
        throw cause instanceof EvaluationError ? new Error(cause.summary, { cause }) : cause;
      }
    };
  };
}

/** The library would compile a pattern only when a call reaches it. */
function checkPatterns(node: unknown): void {
  if (Array.isArray(node)) return node.forEach(checkPatterns);
  if (typeof node !== 'object' || node === null || !('op' in node)) return;
  const { op, args } = node as ASTNode;
  if (op === 'rcall' && args[0] === 'matches') {
    const [pattern] = args[2];
    if (pattern?.op === 'value' && typeof pattern.args === 'string') checkPattern(pattern.args);
  }
  checkPatterns(args);
}

function checkPattern(pattern: string): void {
  // JavaScript accepts these parts of CEL's usual syntax, and takes them for plain letters.
  const foreign = /\\[pPAzQ]|\[:\w+:\]/.exec(pattern.replaceAll('\\\\', ''));
  if (foreign) throw new Error(`patterns are JavaScript's, which don't know ${foreign[0]}`);
  RegExp(pattern);
}

/** Reads a fact only when the expression does, as reading one may throw. */
function toContext(names: readonly string[], facts: object): Record<string, unknown> {
  const context = {};
  for (const name of names) {
    let value: unknown;
    const get = () => (value ??= toCelValue(Reflect.get(facts, name)));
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
