/**
 * Readers like those of data-sets.js, for the sets that no detector is tuned on. Their figures say how the detectors do on
 * what they have never met only for as long as nobody reads their misses, or changes what is selected here.
 */

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { RE2JS } from 're2js';
import { parseDocument } from 'yaml';

/** One character six times in a row, as in "xxxxxx" and "000000", is no real-looking secret. */
const FILLER = /([A-Za-z\d*])\1{5}/;

/** A rule's id, and then its true positives, which end where its false ones start. */
const GO_RULE = /RuleID:\s*"(?<id>[^"]+)"[^]*?\btps :?=(?<positives>[^]*?)\n\t(?:fps :?=|return )/;
/** A string that is a whole item of a list. The others are parts of samples that are made at random for each run. */
const GO_ITEM = /^\s*(?:`(?<raw>[^`]*)`|(?<quoted>"(?:[^"\\\n]|\\["\\nrt])*")),/gm;
const TOML_RULE = /^id = "(?<id>[^"]+)"\ndescription = .*\nregex = '''(?<pattern>.*)'''$/gm;

/** The examples of its rules that hold a secret, and say which. A file that is not strict YAML is left out. */
export function sonarText(folder) {
  const root = join(folder, 'sonar-text-plugin/src/main/resources/org/sonar/plugins/secrets/configuration');
  const examples = readdirSync(root)
    .filter((file) => file.endsWith('.yaml'))
    .map((file) => parseDocument(readFileSync(join(root, file), 'utf8')))
    .filter(({ errors }) => errors.length === 0)
    .flatMap((document) => document.toJS().provider.rules)
    .flatMap((rule) => rule.examples ?? [])
    .filter(({ containsSecret, match }) => containsSecret && match);
  // Some rules share their examples.
  const distinct = new Map(examples.map((example) => [example.text + example.match, example]));
  return [...distinct.values()].flatMap(({ text, match }) => caseOf(text, String(match).trim()));
}

/** The true positives of its rules that are written out. The value is what the rule captures, or else what it matches. */
export function gitleaks(folder) {
  const rules = readFileSync(join(folder, 'config/gitleaks.toml'), 'utf8').matchAll(TOML_RULE);
  const patterns = new Map([...rules].map(({ groups: { id, pattern } }) => [id, pattern]));
  const root = join(folder, 'cmd/generate/config/rules');
  return readdirSync(root)
    .flatMap((file) => readFileSync(join(root, file), 'utf8').split(/^func /m))
    .map((definition) => GO_RULE.exec(definition)?.groups)
    .filter((rule) => patterns.has(rule?.id))
    .flatMap(({ id, positives }) => {
      const pattern = RE2JS.compile(patterns.get(id));
      return [...positives.matchAll(GO_ITEM)].flatMap(({ groups: { raw, quoted } }) => {
        const text = raw ?? JSON.parse(quoted);
        const matcher = pattern.matcher(text);
        return matcher.find() ? caseOf(text, capturedBy(matcher)) : [];
      });
    });
}

/** Some rules have groups for small parts of a token, so the longest group counts, and only if it could be a secret. */
function capturedBy(matcher) {
  const groups = Array.from({ length: matcher.groupCount() }, (_none, index) => matcher.group(index + 1) ?? '');
  const [longest = ''] = groups.sort((a, b) => b.length - a.length);
  return (longest.length >= 8 ? longest : matcher.group(0)).replace(/^[\s"']+|[\s"']+$/g, '');
}

/** A private key has runs of one letter by its format. */
function caseOf(text, value) {
  const start = text.indexOf(value);
  const isFiller = FILLER.test(value) && value.length < 200;
  return start < 0 || isFiller ? [] : [{ kind: 'secret', text, start, end: start + value.length }];
}
