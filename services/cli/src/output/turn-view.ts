import { safeText } from 'hookbus/internal/terminal';
import type { InvokeResponse, Result, Started } from 'hookbus/proto/agent';
import { describeHook, describeToolResult, describeToolUse, note } from './describe.js';

const FULL_STOPS = ['end_turn', 'stop_sequence', 'cancelled', 'interrupt'];

/** Shows one invocation as it happens: tool calls and refusals on stderr and, if it is `live`, text on stdout. */
export class TurnView {
  started: Started | undefined;

  readonly #toolNames = new Map<string, string>();
  #lineOpen = false;

  constructor(private readonly live: boolean) {}

  async follow(responses: AsyncIterable<InvokeResponse>): Promise<Result> {
    let result: Result | undefined;
    try {
      for await (const { event } of responses) {
        if (event?.$case === 'result') result = event.value;
        else if (event) this.#show(event);
      }
    } finally {
      this.#endLine();
    }
    if (!result) throw new Error("The agent ended the call without a result. Check the agent's log.");
    if (result.stopReason === 'cancelled')
      note(`✗ Refused by ${describeHook(result.cancelledBy)}: ${result.text}`, 'red');
    if (!FULL_STOPS.includes(result.stopReason)) note(`The model stopped early: ${result.stopReason}.`, 'yellow');
    return result;
  }

  #show(event: Exclude<InvokeResponse['event'], { $case: 'result' } | undefined>): void {
    if (event.$case === 'text') return this.#write(event.value);
    this.#endLine();
    switch (event.$case) {
      case 'started':
        this.started = event.value;
        return;
      case 'reset':
        if (this.live) note('(The reply above was withdrawn.)', 'yellow');
        return;
      case 'toolUse':
        this.#toolNames.set(event.value.toolUseId, event.value.name);
        return note(describeToolUse(event.value));
      case 'toolResult': {
        const name = this.#toolNames.get(event.value.toolUseId) ?? 'A tool call';
        return note(describeToolResult(event.value, name), event.value.isError ? 'red' : 'dim');
      }
    }
  }

  #write(text: string): void {
    if (!this.live) return;
    process.stdout.write(safeText(text));
    this.#lineOpen = !text.endsWith('\n');
  }

  #endLine(): void {
    if (this.#lineOpen) process.stdout.write('\n');
    this.#lineOpen = false;
  }
}
