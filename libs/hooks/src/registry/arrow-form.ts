/**
 * An arrow function without braces returns a value whether or not its author meant to. The value alone can't show
 * which it was: `(event) => isBad(event) && (event.cancel = 'No')` and `(event) => isAllowed(event)` both give `false`.
 * The function's source can. Source that is not plainly one of these forms has none, so a doubt fails the hook.
 */

/** `assignment` is `x = …` or `delete x`, `and` is `test && (x = …)`, and `or` is `test || (x = …)`. */
export type ArrowForm = 'assignment' | 'and' | 'or';

const ARROW = /^(?:async\s*)?(?:\([^()]*\)|[\w$]+)\s*=>\s*([^\s{].*)$/s;
const TEXTS_AND_COMMENTS =
  /'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`(?:\\.|[^`\\])*`|\/\/[^\n]*|\/\*.*?\*\/|(?<=(?:^|[(,=!&|?:])\s*)\/(?:\\.|[^/\\\n])+\//gs;
const INNERMOST_BRACKETS = /\(([^()[\]{}]*)\)|\[[^()[\]{}]*\]|\{[^()[\]{}]*\}/g;
const ASSIGNMENT = /^\s*(?:delete\s[\w$.?_\s]+$|[\w$._\s]+(?:[-+*]|\?\?|\|\||&&)?=(?![=>])[^,]*$)/;
/** What stands for an assignment in brackets, once the body is reduced. It is part of no name. */
const ASSIGNED = '@';

export function arrowFormOf(run: (event: never) => unknown): ArrowForm | undefined {
  const body = ARROW.exec(Function.prototype.toString.call(run))?.[1];
  if (body === undefined) return undefined;
  const outline = outlineOf(body);
  if (outline === ASSIGNED || ASSIGNMENT.test(outline)) return 'assignment';
  // Each branch of `a ? b : c` could return a verdict of its own.
  if (/[:()[\]{}]/.test(outline)) return undefined;
  if (/&&\s*@$/.test(outline)) return 'and';
  return /\|\|\s*@$/.test(outline) ? 'or' : undefined;
}

/** The top level of an expression. Each text, pattern and pair of brackets is reduced to one character. */
function outlineOf(expression: string): string {
  let outline = expression.replace(TEXTS_AND_COMMENTS, (found) => (/^\/[/*]/.test(found) ? ' ' : '_'));
  for (let before = ''; outline !== before; ) {
    before = outline;
    outline = outline.replace(INNERMOST_BRACKETS, (_all, inside = '') => (ASSIGNMENT.test(inside) ? ASSIGNED : '_'));
  }
  return outline.trim();
}
