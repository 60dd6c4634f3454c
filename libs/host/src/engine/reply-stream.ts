import type { Start } from './settings.js';

/** The text of one model attempt, on its way to the caller. */
export class ReplyStream {
  #shown = '';

  /** `live` is false if a hook has to judge the whole reply before the caller sees any of it. */
  constructor(
    private readonly onProgress: Start['onProgress'],
    private live: boolean,
  ) {}

  write(text: string): void {
    if (this.live) this.#show(text);
  }

  /** Leaves the caller with exactly the text that passed, which may be none. */
  finish(passed = ''): void {
    this.live = false;
    if (!passed.startsWith(this.#shown)) {
      this.onProgress?.({ type: 'reset' });
      this.#shown = '';
    }
    this.#show(passed.slice(this.#shown.length));
  }

  #show(text: string): void {
    if (text === '' || !this.onProgress) return;
    this.#shown += text;
    this.onProgress({ type: 'text', text });
  }
}
