import type { ContentBlock, Message } from 'hookbus';
import { isSameMessage } from 'hookbus/internal/events';
import { copy, isSame, sizeOf } from 'hookbus/internal/values';
import type { Finding } from '../detection/finding.js';
import type { Scanner } from '../detection/scanner.js';
import { removeUnreadable } from '../passages.js';
import { learn } from './learn.js';
import { modelPassagesOf, rewriteJson } from './model-passages.js';
import { foldCase } from './spellings.js';
import { SubstringFilter } from './substring-filter.js';
import type { Vault } from './vault.js';

/** With more new values than this, one pass for them all is quicker than a search for each. */
const MAX_SEPARATE_SEARCHES = 32;
/** The original, the hidden content, the searchable text, and its share of the filter. */
const MEMORY_PER_BYTE = 6;

/** A message that the detectors have read. */
interface Scanned {
  readonly original: Message;
  readonly size: number;
  /** Missing until it has been rewritten with all that the vault knows of it. */
  hidden: Hidden | undefined;
  /** The number of the latest request that had it. */
  lastRequest: number;
}

interface Hidden {
  /** Missing if there was nothing to hide. */
  readonly content: ContentBlock[] | undefined;
  /** All of the original's text, in one letter case. */
  readonly searchable: string;
}

/**
 * What the model reads of one conversation. It follows from the messages and the vault alone, so every replica gives the
 * same. What this remembers only spares a turn the work on the messages before it.
 */
export class ModelView {
  /** About how many bytes it holds. */
  size = 0;
  readonly #byOpening = new Map<string, Scanned[]>();
  #count = 0;
  #requests = 0;
  #filter = new SubstringFilter();
  /** How many of the vault's spellings the rewritten messages have been searched for. */
  #searchedFor = 0;

  constructor(readonly vault: Vault) {}

  /** Gives messages new content, with tokens in place of values. Nothing may edit that content afterwards. */
  async hide(messages: readonly Message[], scanner: Scanner, signal: AbortSignal): Promise<void> {
    this.#requests++;
    // A value is hidden in the messages before the one that gives it away, too. So all are read before any is rewritten.
    const all = messages.map((message) => this.#recall(message));
    for (let index = all.indexOf(undefined); index >= 0; index = all.indexOf(undefined, index)) {
      const message = messages[index] as Message;
      all[index] = this.#recall(message) ?? (await this.#scan(message, scanner, signal));
    }
    this.#dropOutdated();
    messages.forEach((message, index) => {
      const scanned = all[index] as Scanned;
      scanned.lastRequest = this.#requests;
      scanned.hidden ??= this.#rewrite(scanned.original);
      if (scanned.hidden.content) message.content = scanned.hidden.content;
    });
    if (this.#count > 2 * messages.length) this.#forgetTrimmed();
    if (this.#filter.isFull) {
      this.#filter = new SubstringFilter(this.#remembered.map(({ hidden }) => hidden?.searchable ?? ''));
    }
  }

  #recall(message: Message): Scanned | undefined {
    for (const scanned of this.#byOpening.get(openingOf(message)) ?? []) {
      if (isSameMessage(scanned.original, message)) return scanned;
    }
    return undefined;
  }

  async #scan({ role, content }: Message, scanner: Scanner, signal: AbortSignal): Promise<Scanned> {
    signal.throwIfAborted();
    const note = (text: string, findings: readonly Finding[]) => {
      learn(this.vault, text, findings, role === 'assistant');
      return text;
    };
    const original = copy({ role, content });
    // Such a document is in the conversation by now. To fail on it would be to fail on every later turn.
    removeUnreadable(content);
    for (const passage of modelPassagesOf(content)) {
      const { text } = passage;
      if (text === undefined) await scanner.rewriteJson((passage as { json: unknown }).json, note, signal);
      else note(text, await scanner.find(text, signal));
    }
    const scanned = {
      original,
      hidden: undefined,
      size: MEMORY_PER_BYTE * sizeOf(original),
      lastRequest: this.#requests,
    };
    this.#remember(scanned);
    return scanned;
  }

  #rewrite(original: Message): Hidden {
    const content = copy(original.content);
    removeUnreadable(content);
    const texts: string[] = [];
    const hide = (text: string) => {
      texts.push(text);
      return this.vault.hide(text);
    };
    for (const passage of modelPassagesOf(content)) {
      if (passage.text === undefined) passage.json = rewriteJson(passage.json, hide);
      else {
        const { text } = passage;
        const hidden = hide(text);
        // A document that is left alone keeps its exact bytes.
        if (hidden !== text) passage.text = hidden;
      }
    }
    const searchable = foldCase(texts.join('\n'));
    this.#filter.add(searchable);
    return { content: isSame(original.content, content) ? undefined : content, searchable };
  }

  /** Drops each rewrite that may show a value which has been found since. A new value is seldom in any. */
  #dropOutdated(): void {
    const { sought } = this.vault.spellings;
    const suspects = sought.slice(this.#searchedFor).filter((text) => this.#filter.mayHave(text));
    this.#searchedFor = sought.length;
    if (suspects.length === 0) return;
    for (const scanned of this.#remembered) {
      const isIn = (text: string) => scanned.hidden?.searchable.includes(text);
      if (suspects.length > MAX_SEPARATE_SEARCHES || suspects.some(isIn)) scanned.hidden = undefined;
    }
  }

  get #remembered(): Scanned[] {
    return [...this.#byOpening.values()].flat();
  }

  #remember(scanned: Scanned): void {
    const opening = openingOf(scanned.original);
    this.#byOpening.set(opening, [...(this.#byOpening.get(opening) ?? []), scanned]);
    this.#count++;
    this.size += scanned.size;
  }

  #forgetTrimmed(): void {
    const current = this.#remembered.filter(({ lastRequest }) => lastRequest === this.#requests);
    this.#byOpening.clear();
    this.#count = 0;
    this.size = 0;
    for (const scanned of current) this.#remember(scanned);
  }
}

/** Tells most messages apart, and costs nothing to work out. */
function openingOf({ content }: Message): string {
  const call = content.at(-1)?.toolUse ?? content[0]?.toolResult;
  return call?.toolUseId ?? content[0]?.text ?? '';
}
