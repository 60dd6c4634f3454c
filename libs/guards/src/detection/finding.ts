export type Span = readonly [start: number, end: number];

/** A value in a text. `start` and `end` count UTF-16 units, as `slice` does. */
export interface Finding {
  readonly start: number;
  readonly end: number;
  /** What kind of value it is, such as `EMAIL`. */
  readonly label: string;
}

/** Sorts the findings, and joins those that overlap under the label of the one that starts first. */
export function mergeFindings(findings: readonly Finding[]): readonly Finding[] {
  if (findings.length < 2) return findings;
  const merged: Finding[] = [];
  for (const finding of findings.toSorted((a, b) => a.start - b.start)) {
    const last = merged.at(-1);
    if (!last || finding.start >= last.end) merged.push(finding);
    else if (finding.end > last.end) merged[merged.length - 1] = { ...last, end: finding.end };
  }
  return merged;
}

/** The findings must be sorted, and must not overlap. */
export function replaceFindings(
  text: string,
  findings: readonly Finding[],
  replace: (value: string, label: string) => string,
): string {
  let replaced = '';
  let done = 0;
  for (const { start, end, label } of findings) {
    replaced += text.slice(done, start) + replace(text.slice(start, end), label);
    done = end;
  }
  return replaced + text.slice(done);
}
