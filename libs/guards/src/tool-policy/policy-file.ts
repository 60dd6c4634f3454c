import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { SetupError } from 'hookbus';
import { toErrorInfo } from 'hookbus/internal/events';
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
  // The parser doesn't end a line, or so a comment, at a lone carriage return.
  const text = readText(path).replace(/\r\n?/g, '\n');
  const document = parseDocument(text, { lineCounter, prettyErrors: false });
  const refuse = (problems: readonly Problem[]) => {
    // The parser reads a comment as part of the next key, so whatever it says then would mislead.
    const lines = (commentInJson(text) ?? problems).map(
      ({ offset, message }) => `${path}:${lineCounter.linePos(offset).line}: ${message}.`,
    );
    return new SetupError(`The tool policy is not valid. Correct it and start again:\n${lines.join('\n')}`);
  };

  const problems = syntaxProblems(document, text);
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

function commentInJson(text: string): Problem[] | undefined {
  if (!/^\s*(?:\{|\/[/*])/.test(text)) return undefined;
  const comment = [...text.matchAll(/"(?:\\.|[^"\\])*"|(?<!\w:)(\/[/*])/g)].find(([, start]) => start);
  return (
    comment && [{ offset: comment.index, message: 'JSON has no comments. Remove it, or write the policy in YAML' }]
  );
}

function syntaxProblems(document: Document, text: string): Problem[] {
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
  // Only the first, as the parser has lost its way by the others.
  const [first] = [...document.errors, ...document.warnings].sort((a, b) => a.pos[0] - b.pos[0]);
  if (!first) return [];
  const noBreakSpace = text.search(/(?:^ *|:)\u00a0/m);
  if (noBreakSpace >= 0) return [{ offset: noBreakSpace, message: 'this line has a no-break space. Use a plain one' }];
  const tab = isMap(document.contents) && document.contents.flow ? -1 : text.search(/^ *\t[ \t]*[^\s#]/m);
  if (tab >= 0 && first.code !== 'DUPLICATE_KEY') {
    return [{ offset: tab, message: 'this line is indented with a tab, which YAML forbids. Use spaces' }];
  }
  const message =
    first.code === 'MULTIPLE_DOCS' ? 'a second YAML document starts here. Put all rules in one' : first.message;
  return [{ offset: first.pos[0], message }];
}

function locate(document: Document, issue: z.core.$ZodIssue): Problem[] {
  const at = (path: PropertyKey[], message: string) => ({
    offset: offsetOf(document.contents, path) ?? 0,
    message: `${z.core.toDotPath(path) || 'the policy'}: ${message}`,
  });
  if (issue.code !== 'unrecognized_keys') return [at(issue.path, issue.message)];
  const known =
    issue.path.length === 0 ? 'rules and default' : 'name, tools, when, effect, reason, approver and expires';
  return issue.keys.map((key) => at([...issue.path, key], `unknown key. The keys here are ${known}`));
}

/** Where the key or item at `path` starts. For one that is missing, where its parent does. */
function offsetOf(node: unknown, [step, ...rest]: PropertyKey[]): number | undefined {
  if (isSeq(node) && typeof step === 'number') return offsetOf(node.items[step], rest);
  const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
  if (pair) return offsetOf(rest.length > 0 ? pair.value : pair.key, rest);
  return isNode(node) ? node.range?.[0] : undefined;
}
