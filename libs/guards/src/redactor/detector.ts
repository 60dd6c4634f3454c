export const KINDS = ['secret', 'email', 'card', 'iban', 'ssn', 'phone', 'ip'] as const;
export type Kind = (typeof KINDS)[number];

export type Span = readonly [start: number, end: number];

/** Finds one kind of value, in time linear in the text. Its spans may overlap. */
export type Detector = (text: string) => Iterable<Span>;

/** A detector of what `pattern` matches and `accept` confirms. With a group named `value`, of only that part. */
export function matching(pattern: RegExp, accept: (found: string) => boolean = () => true): Detector {
  const everywhere = new RegExp(pattern, [...new Set(`${pattern.flags.replace('y', '')}dg`)].join(''));
  return function* (text) {
    for (const { indices } of matchesIn(text, everywhere)) {
      const span = indices?.groups?.value ?? indices?.[0];
      if (span && span[1] > span[0] && accept(text.slice(...span))) yield span;
    }
  };
}

/** `matchAll` copies its pattern, which on the many short texts of a JSON result costs more than the search. */
export function matchesIn(text: string, pattern: RegExp): Iterable<RegExpExecArray> {
  return text.search(pattern) < 0 ? [] : text.matchAll(pattern);
}
