import * as strands from '@strands-agents/sdk';

export type Reply = strands.InvokeModelResult['result'];

type Events = Generator<strands.AgentStreamEvent>;

/** Makes the events that a model would have streamed for a reply as the hooks left it. */
export class ShownReply {
  /** What has been shown ahead of the verdict, as one block that is still open. */
  text = '';

  constructor(private readonly call: strands.InvokeModelContext) {}

  *add(text: string): Events {
    if (this.text === '') {
      yield this.#update({ type: 'modelMessageStartEvent', role: 'assistant' });
      yield this.#update({ type: 'modelContentBlockStartEvent' });
    }
    this.text += text;
    yield this.#update({ type: 'modelContentBlockDeltaEvent', delta: { type: 'textDelta', text } });
  }

  /** Shows the rest of the reply. If its text is not what was shown, a new start voids that. */
  *finish({ message, stopReason, metadata }: Reply): Events {
    const { agent, invocationState } = this.call;
    const texts = message.content.flatMap(deltasOf).map((delta) => (delta.type === 'textDelta' ? delta.text : ''));
    const goesOn = this.text !== '' && this.text === texts.join('');
    yield this.#update(
      goesOn ? { type: 'modelContentBlockStopEvent' } : { type: 'modelMessageStartEvent', role: 'assistant' },
    );
    for (const block of message.content) {
      const deltas = deltasOf(block).filter(({ type }) => !goesOn || type !== 'textDelta');
      if (deltas.length > 0) yield* this.#stream(block, deltas);
      yield new strands.ContentBlockEvent({ agent, contentBlock: block, invocationState });
    }
    yield this.#update({ type: 'modelMessageStopEvent', stopReason });
    if (metadata) yield this.#update(metadata);
  }

  *#stream(block: strands.ContentBlock, deltas: strands.ContentBlockDelta[]): Events {
    const start =
      block.type === 'toolUseBlock' &&
      ({ type: 'toolUseStart', name: block.name, toolUseId: block.toolUseId } as const);
    yield this.#update({ type: 'modelContentBlockStartEvent', ...(start && { start }) });
    for (const delta of deltas) yield this.#update({ type: 'modelContentBlockDeltaEvent', delta });
    yield this.#update({ type: 'modelContentBlockStopEvent' });
  }

  #update(event: strands.ModelStreamEvent): strands.ModelStreamUpdateEvent {
    const { agent, invocationState } = this.call;
    return new strands.ModelStreamUpdateEvent({ agent, event, invocationState });
  }
}

function deltasOf(block: strands.ContentBlock): strands.ContentBlockDelta[] {
  switch (block.type) {
    case 'textBlock':
      return [{ type: 'textDelta', text: block.text }];
    case 'toolUseBlock':
      return [{ type: 'toolUseInputDelta', input: JSON.stringify(block.input) }];
    case 'reasoningBlock': {
      const { text, signature, redactedContent } = block;
      return [{ type: 'reasoningContentDelta', text, signature, redactedContent }];
    }
    case 'citationsBlock':
      return [
        ...block.content.map(({ text }) => ({ type: 'textDelta', text }) as const),
        { type: 'citationsDelta', citations: block.citations, content: [] },
      ];
    default:
      return [];
  }
}
