import type { ContentBlock, Message } from 'hookbus';
import { copy, isSame, sizeOf } from 'hookbus/internal/values';
import type { Finding } from '../detection/finding.js';
import type { Scanner } from '../detection/scanner.js';
import { learn } from './learn.js';
import { modelPassagesOf, rewriteJson } from './model-passages.js';
import { foldCase } from './spellings.js';
import type { Vault } from './vault.js';

/** With more new values than this, one pass for them all is quicker than a search for each. */
const MAX_SEPARATE_SEARCHES = 32;

/** A message that the detectors have read. */
interface Scanned {
  readonly original: Message;
  readonly size: number;
  hidden?: Hidden;
  /** The number of the latest request that had it. */
  lastRequest: number;
}

interface Hidden {
  readonly content: ContentBlock[];
  /** All of the original's text, in one letter case. */
  readonly searchable: string;
  /** How many of the vault's spellings it has been searched for. */
  searchedFor: number;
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

  constructor(readonly vault: Vault) {}

  /** Gives each message new content, with tokens in place of values. Nothing may edit that content afterwards. */
  async hide(messages: readonly Message[], scanner: Scanner, signal: AbortSignal): Promise<void> {
    this.#requests++;
    // A value is hidden in the messages before the one that gives it away, too. So all are read before any is rewritten.
    const all: Scanned[] = [];
    for (const message of messages) {
      const scanned = this.#recall(message) ?? (await this.#scan(message, scanner, signal));
      scanned.lastRequest = this.#requests;
      all.push(scanned);
    }
    for (const [index, scanned] of all.entries()) {
      if (!scanned.hidden || !this.#isCurrent(scanned.hidden)) scanned.hidden = this.#rewrite(scanned.original);
      (messages[index] as Message).content = scanned.hidden.content;
    }
    if (this.#count > 2 * messages.length) this.#forgetTrimmed();
  }

  #recall(message: Message): Scanned | undefined {
    return this.#byOpening.get(openingOf(message))?.find(({ original }) => isSame(original, message));
  }

  async #scan({ role, content }: Message, scanner: Scanner, signal: AbortSignal): Promise<Scanned> {
    signal.throwIfAborted();
    const note = (text: string, findings: readonly Finding[]) => {
      learn(this.vault, text, findings, role === 'assistant');
      return text;
    };
    const original = copy({ role, content });
    for (const passage of modelPassagesOf(content)) {
      const { text } = passage;
      if (text === undefined) await scanner.rewriteJson((passage as { json: unknown }).json, note, signal);
      else note(text, await scanner.find(text, signal));
    }
    // The original, the hidden content and the searchable text.
    const scanned = { original, size: 3 * sizeOf(original), lastRequest: this.#requests };
    this.#remember(scanned);
    return scanned;
  }

  #rewrite(original: Message): Hidden {
    const searchedFor = this.vault.spellings.sought.length;
    const content = copy(original.content);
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
    return { content, searchable: foldCase(texts.join('\n')), searchedFor };
  }

  /** False if it may hold a value that has been found since it was rewritten. */
  #isCurrent(hidden: Hidden): boolean {
    const { sought } = this.vault.spellings;
    if (sought.length - hidden.searchedFor > MAX_SEPARATE_SEARCHES) return false;
    for (; hidden.searchedFor < sought.length; hidden.searchedFor++) {
      if (hidden.searchable.includes(sought[hidden.searchedFor] as string)) return false;
    }
    return true;
  }

  #remember(scanned: Scanned): void {
    const opening = openingOf(scanned.original);
    this.#byOpening.set(opening, [...(this.#byOpening.get(opening) ?? []), scanned]);
    this.#count++;
    this.size += scanned.size;
  }

  #forgetTrimmed(): void {
    const current = [...this.#byOpening.values()].flat().filter(({ lastRequest }) => lastRequest === this.#requests);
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
