import { type Detector, type Kind, matching } from './detector.js';
import { PERSONAL_DATA } from './personal-data.js';
import { SECRET_NAME, SECRETS } from './secrets.js';

const DETECTORS: Record<Kind, Detector[]> = { secret: SECRETS, ...PERSONAL_DATA };

/** JSON keys that give away a value which has no shape of its own, such as a phone number without punctuation. */
const TELLING_KEYS: Partial<Record<Kind, RegExp>> = {
  secret: new RegExp(`(?:${SECRET_NAME.source}|^authorization)$`, 'i'),
  ssn: /(?:^|[_ -])ssn$|social[_ -]?security(?:[_ -]?number)?$/i,
  phone: /phone(?:[_ -]?number)?s?$/i,
};

/** Replaces what its detectors find with a label, such as `[EMAIL]`. */
export class Redaction {
  readonly #kinds: readonly Kind[];
  readonly #detectors: { readonly label: string; readonly detect: Detector }[];

  constructor(kinds: readonly Kind[], patterns: Readonly<Record<string, RegExp>>) {
    this.#kinds = kinds;
    this.#detectors = [
      ...kinds.flatMap((kind) => DETECTORS[kind].map((detect) => ({ label: labelOf(kind), detect }))),
      ...Object.entries(patterns).map(([name, pattern]) => ({ label: labelOf(name), detect: matching(pattern) })),
    ];
  }

  text(text: string): string {
    // In JSON text, the "n" of a "\n" would pass for the first letter of what follows. Positions stay as they are.
    const spaced = text.replace(/\\[nrt]|[\u00a0\u202f]/g, (gap) => ' '.repeat(gap.length));
    const findings = this.#detectors
      .flatMap(({ label, detect }) => Array.from(detect(spaced), ([start, end]) => ({ label, start, end })))
      .sort((a, b) => a.start - b.start);
    let redacted = '';
    let done = 0;
    for (const { label, start, end } of findings) {
      if (start >= done) redacted += text.slice(done, start) + label;
      done = Math.max(done, end);
    }
    return redacted + text.slice(done);
  }

  /** Keeps the structure. A number that is redacted becomes text. */
  json(value: unknown, labelOfAll?: string): unknown {
    if (typeof value === 'string' || typeof value === 'number') {
      const text = String(value);
      const redacted = text && (labelOfAll ?? this.text(text));
      return redacted === text ? value : redacted;
    }
    if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return value;
    return Array.isArray(value) ? value.map((item) => this.json(item, labelOfAll)) : this.#object(value, labelOfAll);
  }

  #object(object: object, labelOfAll: string | undefined): object {
    const taken = new Set(Object.keys(object));
    let clashes = 1;
    const entries = Object.entries(object).map(([key, value]) => {
      const redactedKey = this.text(key);
      let newKey = redactedKey;
      // Two addresses as keys must not fold into one entry.
      while (newKey !== key && taken.has(newKey)) newKey = `${redactedKey} ${++clashes}`;
      taken.add(newKey);
      const kind = this.#kinds.find((candidate) => TELLING_KEYS[candidate]?.test(key));
      return [newKey, this.json(value, kind ? labelOf(kind) : labelOfAll)] as const;
    });
    return Object.fromEntries(entries);
  }
}

function labelOf(kind: string): string {
  return `[${kind.toUpperCase()}]`;
}
