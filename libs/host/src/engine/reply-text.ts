import { type Message, ModelTextEvent } from 'hookbus';
import { isSet } from 'hookbus/internal/contract';
import { type Fields, isSame } from 'hookbus/internal/values';
import type { Step, TextVerdicts } from '../chain/firing.js';
import { TextStream, type TextStreamOptions } from '../text/text-stream.js';
import type { InvocationState } from './state.js';
import { textBlocksOf, withTextBlocks } from './text-blocks.js';

/** The stream hooks of one attempt at a model call. They judge the text as it comes if anybody is reading along. */
export class ReplyText {
  /** Aborts when the model's work is no longer wanted. */
  readonly signal: AbortSignal;

  readonly #refused = new AbortController();
  /** The blocks that the model has streamed. The last one is open. */
  readonly #streamed = [''];
  #stream: TextStream | undefined;
  #passed: string[] = [];
  #finished = false;

  /** Without `onText` nobody is reading along. */
  constructor(
    private readonly state: InvocationState,
    private readonly step: Step,
    private readonly onText: ((text: string) => void) | undefined,
  ) {
    this.signal = AbortSignal.any([state.signal, this.#refused.signal]);
  }

  write(text: string): void {
    if (this.onText && !this.#finished) this.#write(text);
  }

  endBlock(): void {
    if (!this.#finished) this.#endBlock();
  }

  /** Judges what is left of a reply. `message` is missing unless all of its text has passed. */
  async finish(reply: Message | undefined): Promise<{ verdicts?: TextVerdicts | undefined; message?: Message }> {
    this.#finished = true;
    const blocks = reply ? textBlocksOf(reply) : [];
    const goesOn = reply !== undefined && this.#canGoOnTo(blocks);
    if (goesOn) this.#writeRestOf(blocks);
    else this.#stream?.stop();
    let verdicts = await this.#stream?.finish();
    // A reply that is not what the model streamed is judged from its start.
    if (reply && !goesOn && !this.signal.aborted) {
      this.#stream = this.#judgeWhole(blocks, this.#hooks);
      verdicts = await this.#stream.finish();
    }
    if (!reply || this.signal.aborted) return { verdicts };
    this.#passed = this.#stream?.blocks ?? [];
    return { verdicts, message: isSame(blocks, this.#passed) ? reply : withTextBlocks(reply, this.#passed) };
  }

  /** Has the guards judge the text that AfterModelCall's callbacks have written, if they have. */
  readonly judgeRewritten = async ({ stopResponse, retry }: Readonly<Fields>): Promise<TextVerdicts | undefined> => {
    const guard = this.#hooks.guard.filter(({ spec }) => !spec.shadow);
    if (!stopResponse || isSet(retry) || guard.length === 0) return undefined;
    const blocks = textBlocksOf((stopResponse as { message: Message }).message);
    if (blocks.length === 0 || isSame(blocks, this.#passed.filter(Boolean))) return undefined;
    return this.#judgeWhole(blocks, { callback: [], guard }).finish();
  };

  get #hooks(): TextStreamOptions['hooks'] {
    return this.state.chain.hooksOn(ModelTextEvent.name);
  }

  #write(text: string): void {
    if (text === '') return;
    this.#streamed[this.#streamed.length - 1] += text;
    this.#stream ??= this.#open(this.#hooks, this.onText);
    this.#stream.write(text);
  }

  #endBlock(): void {
    if (this.#streamed.at(-1) === '') return;
    this.#streamed.push('');
    this.#stream?.endBlock();
  }

  /** Whether these blocks begin with all that was streamed. */
  #canGoOnTo(blocks: readonly string[]): boolean {
    const open = this.#streamed.length - 1;
    return this.#streamed.every((text, index) =>
      index < open ? blocks[index] === text : (blocks[index] ?? '').startsWith(text),
    );
  }

  #writeRestOf(blocks: readonly string[]): void {
    for (const block of blocks.slice(this.#streamed.length - 1)) {
      this.#write(block.slice(this.#streamed.at(-1)?.length));
      this.#endBlock();
    }
  }

  #judgeWhole(blocks: readonly string[], hooks: TextStreamOptions['hooks']): TextStream {
    const stream = this.#open(hooks);
    for (const block of blocks) {
      stream.write(block);
      stream.endBlock();
    }
    return stream;
  }

  #open(hooks: TextStreamOptions['hooks'], onText?: (text: string) => void): TextStream {
    const { chain, conversation } = this.state;
    const onRefusal = () => this.#refused.abort(new DOMException('A hook has stopped the reply.', 'AbortError'));
    return new TextStream(chain, { hooks, step: this.step, history: conversation.history, onText, onRefusal });
  }
}
