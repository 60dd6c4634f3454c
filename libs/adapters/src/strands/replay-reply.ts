import * as strands from '@strands-agents/sdk';

export type Reply = strands.InvokeModelResult['result'];

/** The events that a model would have streamed for this reply. Their start voids any text streamed before. */
export function* replayReply(
  { agent, invocationState }: strands.InvokeModelContext,
  { message, stopReason, metadata }: Reply,
): Generator<strands.AgentStreamEvent> {
  const update = (event: strands.ModelStreamEvent) =>
    new strands.ModelStreamUpdateEvent({ agent, event, invocationState });

  yield update({ type: 'modelMessageStartEvent', role: 'assistant' });
  for (const block of message.content) {
    const start =
      block.type === 'toolUseBlock' &&
      ({ type: 'toolUseStart', name: block.name, toolUseId: block.toolUseId } as const);
    yield update({ type: 'modelContentBlockStartEvent', ...(start && { start }) });
    for (const delta of deltasOf(block)) yield update({ type: 'modelContentBlockDeltaEvent', delta });
    yield update({ type: 'modelContentBlockStopEvent' });
    yield new strands.ContentBlockEvent({ agent, contentBlock: block, invocationState });
  }
  yield update({ type: 'modelMessageStopEvent', stopReason });
  if (metadata) yield update(metadata);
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
