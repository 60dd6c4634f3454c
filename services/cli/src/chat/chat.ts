import { messageOf } from 'hookbus/internal/lifecycle';
import type { AgentClient } from 'hookbus/internal/rpc/client';
import { CallError } from 'hookbus/internal/rpc/client';
import type { Answer, Interrupt, InvokeResponse } from 'hookbus/proto/agent';
import { commandFor, showHowToAnswer, showQuestion, showWithheld, toAnswer } from '../output/answers.js';
import { note } from '../output/describe.js';
import { TurnView } from '../output/turn-view.js';
import { LineReader } from './line-reader.js';

const ANSWER_PROMPT = 'y (true), n (false), or other JSON or text> ';
const SHORTHANDS = new Map([
  ['y', 'true'],
  ['yes', 'true'],
  ['n', 'false'],
  ['no', 'false'],
]);

/** One conversation, a line at a time. */
export class Chat {
  readonly #input = new LineReader(() => (this.#running ? this.#running.abort() : this.#input.close()));
  #running: AbortController | undefined;
  #pending: Interrupt[] = [];
  #forgetful = false;
  #failed = false;

  constructor(
    private readonly client: AgentClient,
    private sessionId: string,
    private readonly attributes: Record<string, string>,
  ) {}

  /** Resolves with the exit code when the input ends. */
  async run(): Promise<number> {
    if (this.sessionId) this.#pending = await this.#fetchPending();
    else await this.client.check();
    if (this.#input.interactive) note('Ctrl-C cancels a run. Ctrl-D leaves.');

    while (await (this.#pending.length > 0 ? this.#answer() : this.#prompt()));

    const { flags } = this.client;
    if (this.#input.interactive) note('');
    if (this.#pending.length > 0) showHowToAnswer(flags, this.sessionId, this.#pending);
    else if (this.sessionId) note(`To go on: ${commandFor('chat', flags, this.sessionId)}`);
    if (this.#input.interactive) return 0;
    return this.#failed ? 1 : this.#pending.length > 0 ? 4 : 0;
  }

  /** Returns false at the end of the input, as does `#answer`. */
  async #prompt(): Promise<boolean> {
    const prompt = await this.#input.next('> ');
    if (prompt === undefined) return false;
    const request = { prompt, content: [], sessionId: this.sessionId, attributes: this.attributes };
    await this.#turn((signal) => this.client.invoke(request, { signal }));
    return true;
  }

  async #answer(): Promise<boolean> {
    const answers: Answer[] = [];
    for (const interrupt of this.#pending) {
      showQuestion(interrupt);
      this.#input.dropTypedAhead();
      const typed = (await this.#input.next(ANSWER_PROMPT))?.trim();
      if (typed === undefined) return false;
      answers.push(toAnswer(interrupt.id, SHORTHANDS.get(typed.toLowerCase()) ?? typed));
    }
    const request = { answers, sessionId: this.sessionId, attributes: this.attributes };
    const failure = await this.#turn((signal) => this.client.resume(request, { signal }));
    if (failure === 'not_approver') {
      this.#pending = [];
      note(
        'It awaits an approver. A new prompt declines it, if the agent allows that, and Ctrl-D leaves it waiting.',
        'yellow',
      );
    } else if (failure !== undefined) {
      // The questions may still be open, and a new prompt would decline them.
      this.#pending = await this.#fetchPending().catch(() => this.#pending);
    }
    return true;
  }

  /** Returns the failure's code, if it ended without a result. */
  async #turn(call: (signal: AbortSignal) => AsyncIterable<InvokeResponse>): Promise<string | undefined> {
    const view = new TurnView(true);
    const { signal } = (this.#running = new AbortController());
    try {
      const { interrupts, withheld, stopReason } = await view.follow(call(signal));
      if (withheld) showWithheld({ stopReason });
      if (view.started?.stored) this.#pending = interrupts;
      else this.#explainForgetting(interrupts);
      return undefined;
    } catch (error) {
      this.#failed ||= !signal.aborted;
      note(signal.aborted ? 'Cancelled.' : `error: ${messageOf(error)}`, 'red');
      return error instanceof CallError ? error.code : 'failed';
    } finally {
      this.#running = undefined;
      if (view.started?.stored) this.sessionId = view.started.sessionId;
    }
  }

  #explainForgetting(interrupts: readonly Interrupt[]): void {
    for (const interrupt of interrupts) showQuestion(interrupt);
    if (this.#forgetful && interrupts.length === 0) return;
    this.#forgetful = true;
    note("This agent stores no conversations: each line starts afresh, and questions can't be answered.", 'yellow');
  }

  async #fetchPending(): Promise<Interrupt[]> {
    const pending: Interrupt[] = [];
    try {
      for await (const { part } of this.client.getSession({ sessionId: this.sessionId, omitTranscript: true })) {
        if (part?.$case === 'interrupt') pending.push(part.value);
      }
    } catch (error) {
      // The conversation is new, or is kept where the service can't read it.
      if (!(error instanceof CallError && ['not_found', 'own_store'].includes(error.code))) throw error;
    }
    return pending;
  }
}
