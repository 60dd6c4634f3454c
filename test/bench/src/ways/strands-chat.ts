import * as strands from '@strands-agents/sdk';
import { prose } from '../work/prose.js';

const MESSAGE_BYTES = 3000;

/** Calls the tool after a prompt, and streams its answer after a result. */
class InstantModel extends strands.Model {
  systemPrompt = '';
  #calls = 0;

  constructor(private readonly answer: readonly string[]) {
    super();
  }

  updateConfig(): void {}

  getConfig(): strands.BaseModelConfig {
    return { modelId: 'instant' };
  }

  async *stream(messages: strands.Message[], options: strands.StreamOptions): AsyncIterable<strands.ModelStreamEvent> {
    this.systemPrompt = options.systemPrompt as string;
    const answers = messages.at(-1)?.content[0]?.type === 'toolResultBlock';
    const start = { type: 'toolUseStart', name: 'run_sql', toolUseId: `call-${this.#calls++}` } as const;
    const deltas: strands.ContentBlockDelta[] = answers
      ? this.answer.map((text) => ({ type: 'textDelta', text }))
      : [{ type: 'toolUseInputDelta', input: JSON.stringify({ sql: prose(this.#calls, 400) }) }];

    yield { type: 'modelMessageStartEvent', role: 'assistant' };
    yield { type: 'modelContentBlockStartEvent', start: answers ? undefined : start };
    for (const delta of deltas) yield { type: 'modelContentBlockDeltaEvent', delta };
    yield { type: 'modelContentBlockStopEvent' };
    yield { type: 'modelMessageStopEvent', stopReason: answers ? 'endTurn' : 'toolUse' };
  }
}

/** One conversation with a full window. Each turn resolves with the system prompt that the model last got. */
export function chatOn(plugins: strands.Plugin[], windowSize: number, answer: readonly string[]) {
  const model = new InstantModel(answer);
  let results = 0;
  const runSql = new strands.FunctionTool({
    name: 'run_sql',
    description: 'The run_sql tool.',
    inputSchema: { type: 'object' },
    callback: () => prose(20_000 + results++, MESSAGE_BYTES),
  });
  const agent = new strands.Agent({
    model,
    plugins,
    tools: [runSql],
    printer: false,
    systemPrompt: 'You are a careful analyst.',
    conversationManager: new strands.SlidingWindowConversationManager({ windowSize }),
    messages: Array.from({ length: windowSize }, (_, index) => ({
      role: index % 2 === 0 ? ('user' as const) : ('assistant' as const),
      content: [{ text: prose(index, MESSAGE_BYTES) }],
    })),
  });
  return async (turn: number): Promise<string> => {
    await agent.invoke(prose(10_000 + turn, MESSAGE_BYTES));
    return model.systemPrompt;
  };
}
