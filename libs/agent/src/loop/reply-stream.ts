import type { Step } from 'hookbus/internal/chain';
import type { Run } from './run.js';

/** The text of one model attempt, on its way to the caller. */
export class ReplyStream {
  #shown = '';
  #live = false;

  constructor(private readonly run: Run) {}

  /** Call it after the step's Before event, whose notes may say that this text is not for the caller. */
  start(step: Step): void {
    this.#live = this.run.emit !== undefined && !this.run.chain.holdsStream('AfterModelCall', step);
  }

  /** Takes text straight from the model, and drops it if a hook has yet to judge it. */
  readonly write = (text: string): void => {
    if (this.#live) this.#show(text);
  };

  /** Leaves the caller with exactly the text that passed, which may be none. */
  finish(passed = ''): void {
    this.#live = false;
    if (!passed.startsWith(this.#shown)) {
      this.run.emit?.({ type: 'reset' });
      this.#shown = '';
    }
    this.#show(passed.slice(this.#shown.length));
  }

  #show(text: string): void {
    if (text === '') return;
    this.#shown += text;
    this.run.emit?.({ type: 'text', text });
  }
}
