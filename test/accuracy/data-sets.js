/** Each reader gives `{ kind, text, start, end }` for every labelled value in a checkout of a public repository. */

import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { RE2JS } from 're2js';
import { parse } from 'yaml';

const PRESIDIO_KINDS = {
  EMAIL_ADDRESS: 'email',
  CREDIT_CARD: 'card',
  IBAN_CODE: 'iban',
  PHONE_NUMBER: 'phone',
  US_SSN: 'ssn',
  IP_ADDRESS: 'ip',
};

const GO_CASE =
  /input:\s*(?:`(?<raw>[^`]*)`|"(?<quoted>[^"\\]*)"),\s*want:\s*\[\]string\{\s*"(?<value>[^"\\]+)",?\s*\}/g;

export function presidio(folder) {
  const samples = JSON.parse(readFileSync(join(folder, 'data/synth_dataset_v2.json'), 'utf8'));
  return samples.flatMap(({ full_text: text, spans }) =>
    spans
      .map((span) => ({
        kind: PRESIDIO_KINDS[span.entity_type],
        text,
        start: span.start_position,
        end: span.end_position,
      }))
      .filter(({ kind }) => kind),
  );
}

export function detectSecrets(folder) {
  const script = fileURLToPath(new URL('detect-secrets-cases.py', import.meta.url));
  return JSON.parse(execFileSync('python3', [script, folder], { encoding: 'utf8' })).map(({ text, value }) => {
    const start = text.lastIndexOf(value);
    return { kind: 'secret', text, start, end: start + value.length };
  });
}

export function noseyParker(folder) {
  const rules = rulesIn(join(folder, 'crates/noseyparker/data/default/builtin/rules'));
  return examplesOf(rules.filter(({ categories = [] }) => categories.includes('secret')));
}

/** Its hidden rules find what goes with a secret, such as an account's id. */
export function kingfisher(folder) {
  return examplesOf(rulesIn(join(folder, 'data/rules')).filter(({ visible = true }) => visible));
}

/** The cases of its detectors' tests that have a literal input, and expect one value that stands in it. */
export function trufflehog(folder) {
  const root = join(folder, 'pkg/detectors');
  const files = readdirSync(root, { recursive: true }).filter((file) => /(?<!integration)_test\.go$/.test(file));
  return files.flatMap((file) =>
    [...readFileSync(join(root, file), 'utf8').matchAll(GO_CASE)].flatMap(({ groups: { raw, quoted, value } }) => {
      const text = raw ?? quoted;
      const start = text.indexOf(value);
      return start < 0 ? [] : [{ kind: 'secret', text, start, end: start + value.length }];
    }),
  );
}

/** What its tests expect it to find in its samples, without what it rates as weak or as of little weight. */
export function credSweeper(folder) {
  return JSON.parse(readFileSync(join(folder, 'tests/data/output.json'), 'utf8'))
    .filter(({ severity, confidence }) => !['info', 'low'].includes(severity) && confidence !== 'weak')
    .filter(({ line_data_list: lines }) => lines.length === 1)
    .map(({ line_data_list: [{ line, value, value_start: codePoints }] }) => {
      const start = line.indexOf(value, codePoints);
      return { kind: 'secret', text: line, start, end: start + value.length };
    })
    .filter(({ start }) => start >= 0);
}

function rulesIn(folder) {
  return readdirSync(folder).flatMap((file) => parse(readFileSync(join(folder, file), 'utf8')).rules);
}

/** Only of the rules that capture one value. Others also capture user names and hosts. */
function examplesOf(rules) {
  return rules.flatMap(({ pattern, examples = [] }) => {
    const compiled = RE2JS.compile(withoutLayout(pattern));
    if (compiled.groupCount() !== 1) return [];
    return examples.flatMap((text) => {
      const matcher = compiled.matcher(text);
      // A few examples don't match their own rule, so nothing says where their value is.
      if (!matcher.find()) return [];
      // Some rules capture the sign between a label and its value.
      const sign = /^[=: -]?/.exec(matcher.group(1))[0];
      return [{ kind: 'secret', text, start: matcher.start(1) + sign.length, end: matcher.end(1) }];
    });
  });
}

/** RE2 has neither the flag `x` nor comments. */
function withoutLayout(pattern) {
  const source = pattern.trim().replace(/\(\?#[^)]*\)/g, '');
  if (!/^(?:\(\?[a-z]+\)\s*)*\(\?[a-z]*x/.test(source)) return source.replace(/\{(\d+),\d{4,}\}/g, '{$1,}');
  return source
    .replace(/\(\?([a-w]*)x([a-w]*)\)/, (_all, a, b) => (a + b ? `(?${a}${b})` : ''))
    .replace(/(\\.|\[(?:\\.|[^\]])+\])|\s+|#.*/g, (_all, kept) => kept ?? '')
    .replace(/\{(\d+),\d{4,}\}/g, '{$1,}');
}
