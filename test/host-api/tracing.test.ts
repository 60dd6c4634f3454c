import { NodeSDK, tracing } from '@opentelemetry/sdk-node';
import { BeforeToolCallEvent } from 'hookbus';
import { ScriptedModel } from 'hookbus/models';
import { expect, onTestFinished, test } from 'vitest';
import { calls } from '../../libs/testing/src/conformance/conversation.js';
import { guard } from '../../libs/testing/src/conformance/providers.js';
import { GrpcAgent } from './grpc-agent.js';
import { connect, startHost } from './support.js';

test("the spans of an invocation and of its hooks are in the caller's trace", async () => {
  const exporter = new tracing.InMemorySpanExporter();
  const spanProcessors = [new tracing.SimpleSpanProcessor(exporter)];
  const sdk = new NodeSDK({ spanProcessors, autoDetectResources: false, metricReaders: [], logRecordProcessors: [] });
  sdk.start();
  onTestFinished(() => sdk.shutdown());
  const [traceId, spanId] = ['a'.repeat(32), 'b'.repeat(16)];
  const { address } = await startHost({ hooks: [guard('policy', BeforeToolCallEvent, () => {})] });
  const options = { name: 'analyst', model: new ScriptedModel([calls('echo'), 'done']) };

  await new GrpcAgent(connect(address), options, { traceparent: `00-${traceId}-${spanId}-01` }).invoke('hi');

  const spans = exporter.getFinishedSpans();
  expect(spans.map(({ name }) => name)).toContainEqual(expect.stringContaining('policy'));
  expect(new Set(spans.map((span) => span.spanContext().traceId))).toEqual(new Set([traceId]));
  expect(spans.at(-1)).toMatchObject({ name: 'invoke_agent analyst', parentSpanContext: { spanId } });
});
