import type { Span } from '../finding.js';
import type { DetectionOptions } from '../options.js';
import { type Rule, spanOf } from '../rule.js';

/** A rule for each of the user's patterns. With a group named `value`, it finds only that part of a match. */
export function userRules({ detect, patterns }: DetectionOptions): Rule[] {
  const labels = [...detect, ...Object.keys(patterns)].map((name) => `[${name.toUpperCase()}]`);
  return Object.entries(patterns).map(([name, { source, flags }]) => ({
    label: name.toUpperCase(),
    pattern: new RegExp(source, `${flags.replace(/[dgy]/g, '')}dg`),
    read(match, cursor) {
      const [start, end]: Span = match.indices?.groups?.value ?? spanOf(match);
      // A pattern such as /[A-Z]{5}/ would otherwise find the label of a text that has been redacted before.
      const found = match[0].slice(start - match.index, end - match.index);
      const rest = /^[^a-z]{2,}$/.test(found) ? cursor.peek(REST_OF_LABEL)?.[0] : undefined;
      if (rest !== undefined && labels.some((label) => label.endsWith(found + rest))) return [];
      return [[Math.max(start, match.index), end]];
    },
  }));
}

const REST_OF_LABEL = /(?<=\])|[A-Z\d_-]{0,64}\]/y;
