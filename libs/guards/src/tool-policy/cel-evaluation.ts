import type { ASTNode, Environment } from '@marcbachmann/cel-js';
import { countJsonValues } from 'hookbus/internal/values';
import { checkComparable, checkConvertible, isConversion } from './cel-conversions.js';
import { matchesPattern } from './cel-patterns.js';

/**
 * Evaluates CEL more strictly than its library does. There, NaN is neither above nor below a limit and so slips past
 * a deny rule, `int("")` is 0, and a pattern or two nested loops can hold the thread for minutes. The library lets none
 * of its functions be replaced, so this steps in where its evaluator runs each part of an expression.
 */

const TIME_LIMIT_MS = 1000;

interface Evaluator {
  run(node: ASTNode, scope: unknown): unknown;
}

/** Adds the macro `strictly(expression)`. */
export function registerStrictly(environment: Environment): void {
  environment.registerFunction('strictly(ast): dyn', ({ args: [expression] }: { args: [ASTNode] }) => ({
    async: false,
    typeCheck: (checker: { check: Evaluator['run'] }, _macro: unknown, scope: unknown) =>
      checker.check(expression, scope),
    evaluate: (evaluator: Evaluator, _macro: unknown, scope: unknown) =>
      new StrictEvaluation(evaluator).resultOf(expression, scope),
  }));
}

class StrictEvaluation {
  readonly #deadline = performance.now() + TIME_LIMIT_MS;
  readonly #runAsUsual: Evaluator['run'];
  /** It stands to the end, although CEL's `||`, `&&`, `all` and `exists` pass over an error when they can. */
  #fault: unknown;

  constructor(private readonly evaluator: Evaluator) {
    this.#runAsUsual = evaluator.run.bind(evaluator);
  }

  resultOf(expression: ASTNode, scope: unknown): unknown {
    this.evaluator.run = this.#run;
    try {
      const result = this.#run(expression, scope);
      if (this.#fault) throw this.#fault;
      return result;
    } catch (error) {
      throw this.#fault ?? error;
    } finally {
      Reflect.deleteProperty(this.evaluator, 'run');
    }
  }

  readonly #run = (node: ASTNode, scope: unknown): unknown => {
    if (performance.now() > this.#deadline) this.#fault ??= new Error(`it took more than ${TIME_LIMIT_MS} ms`);
    if (this.#fault) throw this.#fault;
    const value = this.#valueOf(node, scope);
    if ((typeof value === 'number' || value instanceof Date) && !Number.isFinite(Number(value))) {
      this.#fault = new Error('a calculation gave no finite number');
      throw this.#fault;
    }
    return value;
  };

  #valueOf(node: ASTNode, scope: unknown): unknown {
    if (node.op === 'call' && isConversion(node.args[0])) {
      const [type, [argument]] = node.args;
      const given = this.#run(argument as ASTNode, scope);
      return this.#orFault(() => {
        checkConvertible(type, given);
        return this.#runAsUsual(node, scope);
      });
    }
    if (node.op === 'rcall' && node.args[0] === 'matches') {
      const [, receiver, [pattern]] = node.args as [string, ASTNode, [ASTNode]];
      const [text, source] = [this.#run(receiver, scope), this.#run(pattern, scope)];
      if (typeof text !== 'string' || typeof source !== 'string') throw new Error('matches() works only on text');
      return this.#orFault(() => matchesPattern(text, source, pattern));
    }
    if (node.op === 'rcall' && node.args[0] === 'json') {
      const bytes = this.#run(node.args[1], scope);
      if (bytes instanceof Uint8Array) this.#orFault(() => countJsonValues(Buffer.from(bytes).toString()));
    }
    if (node.op === '==' || node.op === '!=' || node.op === 'in') {
      const [left, right] = node.args.map((operand) => this.#run(operand, scope));
      const others: unknown[] = node.op === 'in' && Array.isArray(right) ? right : [right];
      this.#orFault(() => others.forEach((other) => checkComparable(left, other)));
    }
    return this.#runAsUsual(node, scope);
  }

  #orFault<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      this.#fault ??= error;
      throw error;
    }
  }
}
