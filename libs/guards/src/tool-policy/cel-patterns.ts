import type { ASTNode } from '@marcbachmann/cel-js';
import { toErrorInfo } from 'hookbus/internal/events';
import { RE2JS } from 're2js';

/** CEL's `matches` takes RE2 patterns, which never backtrack: the time is at most the text's length times the pattern's. */

/** Bounds for a pattern that comes from the call, where the model may have chosen both lengths. */
const MAX_GIVEN_PATTERN_LENGTH = 1000;
const MAX_GIVEN_PATTERN_STEPS = 20_000_000;

const literals = new WeakMap<ASTNode, RE2JS>();

/** Compiles a pattern that is written in the condition, so that a mistake in it stops start-up. */
export function preparePattern(node: ASTNode): void {
  if (node.op !== 'value' || typeof node.args !== 'string') return;
  try {
    literals.set(node, RE2JS.compile(node.args));
  } catch (cause) {
    const limits = 'Patterns are RE2, which has no lookaround and no backreferences';
    throw new Error(`${toErrorInfo(cause).message}. ${limits}`, { cause });
  }
}

export function matchesPattern(text: string, source: string, node: ASTNode): boolean {
  return (literals.get(node) ?? compileGiven(source, text)).test(text);
}

function compileGiven(source: string, text: string): RE2JS {
  const pattern = source.length <= MAX_GIVEN_PATTERN_LENGTH ? RE2JS.compile(source) : undefined;
  if (pattern && pattern.programSize() * text.length <= MAX_GIVEN_PATTERN_STEPS) return pattern;
  throw new Error('matches() was given too large a pattern for that text');
}
