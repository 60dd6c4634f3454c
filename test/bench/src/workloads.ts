import type { Message, ToolSpec, ToolUse } from 'hookbus';
import type { BenchEvent, ChainName } from './hook-bodies.js';

/** One invocation: what the model says and the tool returns, and so which events the hooks get. */
export interface Workload {
  readonly chain: ChainName;
  /** What the times of hookbus cover. A test of throughput needs none. */
  readonly clock: 'callbacks' | 'guards' | undefined;
  readonly history: readonly Message[];
  /** The model's tool calls, turn by turn. After the last, it answers. */
  readonly turns: readonly (readonly ToolUse[])[];
  readonly toolOutputs: ReadonlyMap<string, string>;
  readonly events: readonly BenchEvent[];
}

export const PROMPT = 'Go on with the analysis.';
export const SYSTEM_PROMPT = 'You are a careful analyst.';

export const TOOL_SPECS: ToolSpec[] = ['run_sql', 'send_email'].map((name) => ({
  name,
  description: `The ${name} tool.`,
  inputSchema: { type: 'object' },
}));

const WORDS =
  'the quarterly "revenue" of each region grew while costs fell 12 percent,\nand orders from 2031 stayed flat'.split(
    ' ',
  );

/** Prose that differs from seed to seed. One text in ten holds a social security number. */
function prose(seed: number, bytes: number): string {
  const words = [`Item ${seed}:`, ...(seed % 10 === 3 ? ['078-05-1120'] : [])];
  for (let length = 0, state = seed + 1; length < bytes; length += (words.at(-1) as string).length + 1) {
    state = (state * 48_271) % 2_147_483_647;
    words.push(WORDS[state % WORDS.length] as string);
  }
  return words.join(' ');
}

function call(number: number, bytes: number): ToolUse {
  return { toolUseId: `call-${number}`, name: 'run_sql', input: { sql: prose(number, bytes) } };
}

function exchange(toolUse: ToolUse, text: string): Message[] {
  return [
    { role: 'assistant', content: [{ toolUse }] },
    {
      role: 'user',
      content: [{ toolResult: { toolUseId: toolUse.toolUseId, status: 'success', content: [{ text }] } }],
    },
  ];
}

/** Tool calls whose event is about 0.5 KB of JSON. */
export function toolCalls({ turns, perTurn = 1 }: { turns: number; perTurn?: number }): Workload {
  const batches = Array.from({ length: turns }, (_, turn) =>
    Array.from({ length: perTurn }, (_, index) => call(turn * perTurn + index, 400)),
  );
  const events = batches.flat().map((toolUse) => ({ toolUse }));
  return { chain: 'tool', clock: 'callbacks', history: [], turns: batches, toolOutputs: new Map(), events };
}

/** Model calls, each with two more messages than the last. A tool result is 4 KB, so a message averages 2 KB. */
export function modelCalls(chain: ChainName, { before, turns }: { before: number; turns: number }): Workload {
  const said = (text: string): Message => ({ role: 'user', content: [{ text }] });
  const exchanges = Array.from({ length: before / 2 + turns }, (_, number) => ({
    toolUse: call(number, 40),
    text: prose(number, 3800),
  }));
  const earlier = exchanges.slice(0, before / 2).flatMap(({ toolUse, text }) => exchange(toolUse, text));
  const history = before > 0 ? [said('Analyse the orders.'), ...earlier] : [];
  const coming = exchanges.slice(before / 2);

  const messages = [...history, said(PROMPT), ...coming.flatMap(({ toolUse, text }) => exchange(toolUse, text))];
  const events = Array.from({ length: turns + 1 }, (_, turn) => ({
    messages: messages.slice(0, history.length + 1 + 2 * turn),
    toolSpecs: TOOL_SPECS,
    systemPrompt: SYSTEM_PROMPT,
  }));
  const toolOutputs = new Map(coming.map(({ toolUse, text }) => [toolUse.toolUseId, text]));
  return { chain, clock: 'callbacks', history, turns: coming.map(({ toolUse }) => [toolUse]), toolOutputs, events };
}
