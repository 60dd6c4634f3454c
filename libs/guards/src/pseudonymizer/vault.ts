import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { type Finding, replaceFindings } from '../detection/finding.js';
import { isShort, type Neighbours, neighboursOf, Spellings } from './spellings.js';
import { TOKEN, tokenFor } from './tokens.js';

/** About 25,000 e-mail addresses. The state travels with the conversation, so it can't grow without end. */
const MAX_STORED_LENGTH = 1_000_000;

/**
 * What a conversation's state holds. `values` has a line of JSON for each entry, and only grows. Unlike a list, one string
 * costs a hook nothing to copy and compare, however many values there are.
 */
export const storedSchema = z.object({ format: z.literal(1), key: z.string().min(1), values: z.string() });
export type Stored = z.infer<typeof storedSchema>;

type Entry = readonly [label: string, value: string, neighbours?: Neighbours];

export function newStored(): Stored {
  return { format: 1, key: randomBytes(32).toString('base64url'), values: '' };
}

/** The values that one conversation hides, and their tokens. */
export class Vault {
  readonly spellings = new Spellings();
  readonly #key: string;
  readonly #byValue = new Map<string, { readonly label: string; readonly token: string }>();
  readonly #byToken = new Map<string, string>();
  readonly #joined = new Set<string>();
  #lines = '';

  constructor(key: string) {
    this.#key = key;
  }

  get stored(): Stored {
    return { format: 1, key: this.#key, values: this.#lines };
  }

  /** Reads what another replica has added. False if this vault holds something that the conversation doesn't. */
  catchUp({ values }: Stored): boolean {
    if (values === this.#lines) return true;
    if (!values.startsWith(this.#lines)) return false;
    for (const line of values.slice(this.#lines.length).split('\n')) if (line) this.#read(line);
    this.#lines = values;
    return true;
  }

  valueFor(token: string): string | undefined {
    return this.#byToken.get(token);
  }

  hasTokenStartingWith(text: string): boolean {
    return [...this.#byToken.keys()].some((token) => token.startsWith(text));
  }

  /** From now on, `hide` replaces what was found in this text, and the same value anywhere else. */
  keep(text: string, { label, start, end }: Finding): void {
    this.#tokenOf(text.slice(start, end), label);
    this.keepJoined(text, start, end);
  }

  /** For a known value that stands inside a longer word, where it would not be looked for. */
  keepJoined(text: string, start: number, end: number): void {
    const value = text.slice(start, end);
    const known = this.#byValue.get(value);
    const neighbours = isShort(value) && neighboursOf(text, start, end);
    if (!known || !neighbours) return;
    const entry: Entry = [known.label, value, neighbours];
    if (!this.#joined.has(JSON.stringify(entry))) this.#write(entry);
  }

  /** Replaces the known values. Another spelling of one gets a token of its own, so that it comes back as it was. */
  readonly hide = (text: string): string =>
    text
      .split(TOKEN)
      .map((part, index) =>
        index % 2 === 1 ? part : replaceFindings(part, this.spellings.findIn(part), this.#tokenOf),
      )
      .join('');

  hasValueIn(text: string): boolean {
    return text.split(TOKEN).some((part, index) => index % 2 === 0 && this.spellings.findIn(part).length > 0);
  }

  readonly #tokenOf = (value: string, label: string): string => {
    if (!this.#byValue.has(value)) this.#write([label, value]);
    return (this.#byValue.get(value) as { token: string }).token;
  };

  #write(entry: Entry): void {
    const line = JSON.stringify(entry);
    if (this.#lines.length + line.length >= MAX_STORED_LENGTH) {
      throw new RangeError(
        `This conversation has more to hide than its limit of ${MAX_STORED_LENGTH.toLocaleString('en')} characters. ` +
          'Start a new conversation, and have its tools return less personal data, or mask that with a Redactor',
      );
    }
    this.#lines += `${line}\n`;
    this.#read(line);
  }

  #read(line: string): void {
    const [label, value, neighbours] = JSON.parse(line) as Entry;
    if (neighbours) {
      this.#joined.add(line);
      this.spellings.addJoined(label, value, neighbours);
      return;
    }
    const token = tokenFor(this.#key, label, value);
    this.#byValue.set(value, { label, token });
    this.#byToken.set(token, value);
    this.spellings.add(label, value);
  }
}
