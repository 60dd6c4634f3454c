import type { Message, ToolUse } from 'hookbus';
import { prose } from './prose.js';

/** One invocation, in the few numbers that the benchmark sends to an agent's process. */
export interface Work {
  /** Chooses the texts, so that no message repeats an earlier one. */
  readonly seed: number;
  /** The size of the prompt, of each reply and of each tool result. */
  readonly messageBytes: number;
  /** How many times the model asks for tools before it answers. */
  readonly steps: number;
  readonly callsPerStep?: number;
  /** Put into each tool call, for a guard to find. */
  readonly planted?: string;
  /** Ends the prompt and each result with a new e-mail address. The model repeats the prompt's, as it read it. */
  readonly personal?: boolean;
  /** Leaves out the attribute that names the caller. */
  readonly anonymous?: boolean;
  /** How many messages the agent starts with. */
  readonly startWith?: number;
  /** Makes this a turn of a stored conversation, whose working history is trimmed to `window` messages. */
  readonly stored?: { readonly sessionId: string; readonly window: number };
}

/** All that the user, the model and the tool will say. It is written before the clock starts. */
export interface Script {
  readonly earlier: Message[];
  readonly prompt: string;
  readonly replies: readonly Message[];
  readonly toolOutputs: ReadonlyMap<string, string>;
}

/** In a turn with one tool call: two for each of five steps, and one for each of four messages. */
export const EVENTS_PER_TURN = 14;

/** With its id and name, a tool call is then 0.5 KB of JSON. */
const SQL_BYTES = 400;

export function writeScript(work: Work): Script {
  const { seed, messageBytes, steps, callsPerStep = 1, planted = '', startWith = 0 } = work;
  let texts = seed * 10_000;
  const text = (bytes: number) => prose(texts++, bytes);
  const call = (): ToolUse => ({
    toolUseId: `call-${texts}`,
    name: 'run_sql',
    input: { sql: text(SQL_BYTES) + planted },
  });
  const signed = () => text(messageBytes) + (work.personal ? ` Write to person${texts}@example.com` : '');
  const answer = (): Message => ({ role: 'assistant', content: [{ text: text(messageBytes) }] });
  const asking = (calls: ToolUse[]): Message => ({
    role: 'assistant',
    content: [{ text: text(messageBytes - SQL_BYTES * calls.length) }, ...calls.map((toolUse) => ({ toolUse }))],
  });
  const earlierTurn = (): Message[] => {
    const toolUse = call();
    const { toolUseId } = toolUse;
    return [
      { role: 'user', content: [{ text: text(messageBytes) }] },
      asking([toolUse]),
      {
        role: 'user',
        content: [{ toolResult: { toolUseId, status: 'success', content: [{ text: text(messageBytes) }] } }],
      },
      answer(),
    ];
  };

  const batches = Array.from({ length: steps }, () => Array.from({ length: callsPerStep }, call));
  return {
    earlier: Array.from({ length: startWith / 4 }, earlierTurn).flat(),
    prompt: signed(),
    replies: [...batches.map(asking), answer()],
    toolOutputs: new Map(batches.flat().map(({ toolUseId }) => [toolUseId, signed()])),
  };
}
