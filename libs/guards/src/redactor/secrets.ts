import { rules } from '@secretlint/secretlint-rule-preset-recommend';
import { type Detector, matching, type Span } from './detector.js';

/** The part of secretlint's rule interface that these rules use. */
interface SecretlintRule {
  readonly meta: { readonly id: string };
  create(context: object, options: object): { file(source: { content: string }): void };
}

/** The first reads files from disk. The second would let a "secretlint-disable" in the text turn detection off. */
const UNSUITABLE_RULES = ['@secretlint/secretlint-rule-gcp', '@secretlint/secretlint-rule-filter-comments'];
/** The first reports the wrong range, and `LABELLED` finds the same keys. The second is no secret. */
const IGNORED_FINDINGS = ['AWSSecretAccessKey', 'AWSAccountID'];
/** Spares the rules most of the keys and values of a large JSON result. */
const SHORTEST_TOKEN = 16;

/** How a name ends if its value is a secret. Plain "token" is left out, for the sake of page tokens. */
export const SECRET_NAME =
  /pass(?:word|wd|phrase)|secret|(?:api|secret|secret[_-]?access|private)[_-]?key|(?:access|refresh|auth|api|session|bot|github|gitlab|slack|npm)[_-]?token/;

const VALUE_FORMS = [
  // In double quotes inside a JSON string, in double quotes, in single quotes, and bare.
  /(?<=\\")[^"\r\n]+?(?=\\?"|$)/,
  /(?<=[^\\]")(?:[^"\\\r\n]+|\\.)+/,
  /(?<=')[^'\r\n]+/,
  // A bare one is not the start of a JSON object, list or escape, nor a label that is already there.
  /(?![{[](?:[\s"{[\]}\\]|$)|\[[A-Z_]+\]|\\["'nrt])[^\s"'][^\s"]*/,
];
const LABELLED = new RegExp(
  String.raw`(?:${SECRET_NAME.source})\\?["']?[ \t]{0,32}(?:=>|[:=])[ \t]{0,32}(?:\\?["'])?` +
    `(?<value>${VALUE_FORMS.map(({ source }) => source).join('|')})`,
  'im',
);
const URL_PASSWORD = /:\/\/[^\s:/@]{0,256}:(?<value>[^\s/]{1,256})@/;
const AUTHORIZATION = /(?:\bBearer|Authorization["']?: ?["']?Basic) (?<value>[\w.~+/=-]{16}[\w.~+/=-]*)/i;
const JWT = /(?<![\w-])eyJ[\w-]+\.eyJ[\w-]+\.[\w-]*/;
/** secretlint wants a whole key, and a tool's output is often cut short. */
const PRIVATE_KEY =
  /-----BEGIN [A-Z ]{0,16}PRIVATE KEY[A-Z ]{0,6}-----(?:\s{0,8}[A-Za-z-]{1,16}: [^\r\n]{0,128}){0,8}[\w\s+/=]*/;

export const SECRETS: Detector[] = [
  secretlint(),
  ...[LABELLED, URL_PASSWORD, AUTHORIZATION, JWT, PRIVATE_KEY].map((pattern) => matching(pattern)),
];

/** Runs the rules without secretlint's engine, whose profiler keeps a record of every run. */
function secretlint(): Detector {
  let found: Span[] = [];
  const context = {
    createTranslator: () => (messageId: string) => messageId,
    report({ message, range }: { message: string; range: Span }) {
      if (!IGNORED_FINDINGS.includes(message)) found.push(range);
    },
  };
  const scanners = (rules as SecretlintRule[])
    .filter(({ meta }) => !UNSUITABLE_RULES.includes(meta.id))
    .map((rule) => rule.create(context, { enableIDScanRule: true }));
  return (content) => {
    if (content.length < SHORTEST_TOKEN) return [];
    found = [];
    for (const scanner of scanners) scanner.file({ content });
    return found;
  };
}
