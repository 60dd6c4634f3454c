import { type AST, parseRegExpLiteral, visitRegExpAST } from '@eslint-community/regexpp';

/** The end of the text, whatever the flags. */
const END = '(?!\\s|\\S)';
const ANYTHING = '[\\s\\S]';

const partials = new WeakMap<RegExp, RegExp>();
const searches = new WeakMap<RegExp, RegExp>();

/**
 * A pattern for a text that may go on. It tries the same paths in the same order as `pattern`, but any path that
 * reaches the end of the text succeeds. So a match that stops short of the end is the match that `pattern` gives
 * however the text goes on, with the same groups. A match that reaches the end means that it is too early to tell.
 */
export function partialOf(pattern: RegExp): RegExp {
  let partial = partials.get(pattern);
  if (!partial) {
    partial = new RegExp(either(parseRegExpLiteral(pattern).pattern.alternatives, true), pattern.flags);
    partials.set(pattern, partial);
  }
  return partial;
}

/**
 * `partialOf` without the empty match at the very end of a text. Every search would end with one, which says nothing
 * and takes longer to make than a short text takes to search.
 */
export function partialSearchOf(pattern: RegExp): RegExp {
  let search = searches.get(pattern);
  if (!search) {
    const source = eitherBeforeEnd(parseRegExpLiteral(pattern).pattern.alternatives);
    search = new RegExp(`(?=${ANYTHING})(?:${source})`, pattern.flags);
    searches.set(pattern, search);
  }
  return search;
}

/** How many characters at the end of `text` could still be part of a match. The pattern must have the flag `g`. */
export function unsettledLength(text: string, pattern: RegExp): number {
  const search = partialSearchOf(pattern);
  // `matchAll` copies its pattern, and most texts have no match at all.
  if (text.search(search) < 0) return 0;
  for (const { index, 0: matched } of text.matchAll(search)) {
    if (index + matched.length === text.length) return matched.length;
  }
  return 0;
}

/** At least as many characters as the pattern can read before the start of a match. `\b` and `^` read one. */
export function reachBehind(pattern: RegExp): number {
  const unitsPerCharacter = /[uv]/.test(pattern.flags) ? 2 : 1;
  const measure = (node: AST.Node): number => {
    const inner = Math.max(0, ...childrenOf(node).map(measure));
    return node.type === 'Assertion' && node.kind === 'lookbehind' ? longest(node.alternatives) + inner : inner;
  };
  return (1 + measure(parseRegExpLiteral(pattern).pattern)) * unitsPerCharacter;
}

function childrenOf(node: AST.Node): readonly AST.Node[] {
  if (node.type === 'Quantifier') return [node.element];
  if (node.type === 'Alternative') return node.elements;
  return 'alternatives' in node ? node.alternatives : [];
}

/** `captures` is false in the second copy of a lookahead, which must not add groups. */
function either(alternatives: readonly AST.Alternative[], captures: boolean): string {
  return alternatives.map(({ elements }) => elements.map((node) => partial(node, captures)).join('')).join('|');
}

/**
 * `either` for a place where the text is known to go on. The first character of each alternative then stays as it is
 * written, which lets the engine rule out most alternatives at a glance.
 */
function eitherBeforeEnd(alternatives: readonly AST.Alternative[]): string {
  return alternatives
    .map(({ elements }) => {
      const first = elements.findIndex((node) => node.type !== 'Assertion' || readsAhead(node));
      return elements.map((node, index) => (index === first ? partialBeforeEnd(node) : partial(node, true))).join('');
    })
    .join('|');
}

/** In a partial pattern, such an assertion may move on to the end of the text. */
function readsAhead({ raw }: AST.Assertion): boolean {
  return /\(\?[=!]/.test(raw);
}

function partialBeforeEnd(node: AST.Element): string {
  if (isOneCharacter(node)) return node.raw;
  if (node.type === 'Group' || node.type === 'CapturingGroup') {
    return `${openingOf(node, true)}${eitherBeforeEnd(node.alternatives)})`;
  }
  if (node.type !== 'Quantifier' || node.max !== 1) return partial(node, true);
  return `(?:${partialBeforeEnd(node.element)})${node.raw.slice(node.element.raw.length)}`;
}

function openingOf(node: AST.Group | AST.CapturingGroup, captures: boolean): string {
  if (node.type === 'Group') return `(?${node.modifiers?.raw ?? ''}:`;
  if (!captures) return '(?:';
  return node.name ? `(?<${node.name}>` : '(';
}

function partial(node: AST.Element, captures: boolean): string {
  switch (node.type) {
    case 'Group':
    case 'CapturingGroup':
      return `${openingOf(node, captures)}${either(node.alternatives, captures)})`;
    case 'Quantifier':
      return repeated(node, captures);
    case 'Assertion':
      return assertion(node, captures);
    case 'Backreference': {
      const length = lengthOf(node);
      const anyStart = `${ANYTHING}{0,${Number.isFinite(length) ? length : ''}}`;
      return captures ? `(?:${node.raw}|${anyStart}${END})` : anyStart;
    }
    default:
      return `(?:${node.raw}|${END})`;
  }
}

function repeated({ raw, element, min }: AST.Quantifier, captures: boolean): string {
  // A plain loop over one character needs no backtracking stack, so it can run through a text of any length.
  if (isOneCharacter(element)) return min === 0 ? raw : `(?:${raw}|${element.raw}{0,${min - 1}}${END})`;
  return `(?:${partial(element, captures)})${raw.slice(element.raw.length)}`;
}

function assertion(node: AST.Assertion, captures: boolean): string {
  if (node.kind === 'lookahead') {
    const reachesEnd = `(?:${either(node.alternatives, false)})${END}`;
    return `(?:${reachesEnd}|${captures || !hasGroups(node) ? node.raw : ''})`;
  }
  // A lookahead inside a lookbehind could read any distance ahead.
  if (node.kind === 'lookbehind' && readsAhead(node)) return `(?:${ANYTHING}*|${captures ? node.raw : ''})`;
  return `(?:${END}|${captures || !hasGroups(node) ? node.raw : ''})`;
}

function hasGroups(node: AST.Node): boolean {
  let found = false;
  const note = () => {
    found = true;
  };
  visitRegExpAST(node, { onCapturingGroupEnter: note, onBackreferenceEnter: note });
  return found;
}

function isOneCharacter({ type }: AST.Element): boolean {
  return type.includes('Character');
}

function longest(alternatives: readonly AST.Alternative[]): number {
  return Math.max(...alternatives.map(({ elements }) => elements.reduce((sum, node) => sum + lengthOf(node), 0)));
}

/** The most characters that an element can match. */
function lengthOf(node: AST.Element): number {
  if (isOneCharacter(node)) return 1;
  if (node.type === 'Quantifier') return node.max * lengthOf(node.element) || 0;
  if (node.type === 'Group' || node.type === 'CapturingGroup') return longest(node.alternatives);
  if (node.type !== 'Backreference') return 0;
  // A group that refers to a group, perhaps to itself, is not worth following.
  const groups = [node.resolved].flat();
  if (groups.some(({ raw }) => /\\[k1-9]/.test(raw))) return Number.POSITIVE_INFINITY;
  return Math.max(...groups.map(lengthOf));
}
