import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { SetupError } from 'hookbus';
import { toErrorInfo } from 'hookbus/host';
import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from 'yaml';
import { z } from 'zod';
import { type Policy, policySchema } from './policy.js';

interface Problem {
  readonly offset: number;
  readonly message: string;
}

/** Reads YAML, and so JSON too. Throws a `SetupError` that lists each problem with its line. */
export function readPolicyFile(file: string | URL): Policy {
  const path = file instanceof URL ? fileURLToPath(file) : file;
  const lineCounter = new LineCounter();
  const document = parseDocument(readText(path), { lineCounter, prettyErrors: false });
  const refuse = (problems: readonly Problem[]) => {
    const lines = problems.map(({ offset, message }) => `${path}:${lineCounter.linePos(offset).line}: ${message}.`);
    return new SetupError(`The tool policy is not valid. Correct it and start again:\n${lines.join('\n')}`);
  };

  const problems = syntaxProblems(document);
  if (problems.length > 0) throw refuse(problems);
  const parsed = policySchema.safeParse(document.toJS());
  if (!parsed.success) throw refuse(parsed.error.issues.flatMap((issue) => locate(document, issue)));
  return parsed.data;
}

function readText(path: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path));
  } catch (cause) {
    const advice = 'Give the path of a YAML or JSON file in UTF-8';
    throw new SetupError(`Can't read the tool policy ${path}: ${toErrorInfo(cause).message}. ${advice}.`, { cause });
  }
}

function syntaxProblems(document: Document): Problem[] {
  const problems: Problem[] = [];
  visit(document, {
    Node(_key, node) {
      // YAML would drop the "!" of `when: ! input.safe`, and so turn the condition round.
      if (!node.tag) return;
      problems.push({
        offset: node.range?.[0] ?? 0,
        message: 'YAML takes a leading "!" for a tag. Put the value in quotes',
      });
    },
    Alias(_key, alias) {
      if (alias.resolve(document)) return;
      problems.push({
        offset: alias.range?.[0] ?? 0,
        message: 'YAML takes a leading "*" for an alias. Put the value in quotes',
      });
    },
  });
  if (problems.length > 0) return problems;
  return [...document.errors, ...document.warnings].map(({ pos, code, message }) => ({
    offset: pos[0],
    message: code === 'MULTIPLE_DOCS' ? 'a second YAML document starts here. Put all rules in one' : message,
  }));
}

function locate(document: Document, issue: z.core.$ZodIssue): Problem[] {
  const at = (path: PropertyKey[], message: string) => ({
    offset: offsetOf(document.contents, path) ?? 0,
    message: `${z.core.toDotPath(path) || 'the policy'}: ${message}`,
  });
  if (issue.code !== 'unrecognized_keys') return [at(issue.path, issue.message)];
  const known = issue.path.length === 0 ? 'rules and default' : 'name, tools, when, effect, reason and approver';
  return issue.keys.map((key) => at([...issue.path, key], `unknown key. The keys here are ${known}`));
}

/** Where the key or item at `path` starts. For one that is missing, where its parent does. */
function offsetOf(node: unknown, [step, ...rest]: PropertyKey[]): number | undefined {
  if (isSeq(node) && typeof step === 'number') return offsetOf(node.items[step], rest);
  const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
  if (pair) return offsetOf(rest.length > 0 ? pair.value : pair.key, rest);
  return isNode(node) ? node.range?.[0] : undefined;
}
