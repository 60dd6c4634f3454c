import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { context, trace } from '@opentelemetry/api';
import { node, tracing } from '@opentelemetry/sdk-node';
import { expect, onTestFinished, test, vi } from 'vitest';
import { writeDocExamples } from '../support/doc-examples.js';

test("sub-agents.ts asks about the sub-agent's refund, whose spans are under the parent's tool call", async () => {
  const folder = writeDocExamples();
  const exporter = new tracing.InMemorySpanExporter();
  new node.NodeTracerProvider({ spanProcessors: [new tracing.SimpleSpanProcessor(exporter)] }).register();
  const log = vi.spyOn(console, 'log').mockImplementation(() => {});
  onTestFinished(() => {
    log.mockRestore();
    for (const api of [trace, context]) api.disable();
    rmSync(folder, { recursive: true });
  });

  await import(join(folder, 'sub-agents.ts'));

  expect(log.mock.calls.flat()).toEqual(['billing wants to call refund', 'Your money is on its way.']);
  const pathTo = (span) => {
    const parent = exporter
      .getFinishedSpans()
      .find((other) => other.spanContext().spanId === span.parentSpanContext?.spanId);
    return [...(parent ? pathTo(parent) : []), span.name];
  };
  await expect
    .poll(() =>
      exporter
        .getFinishedSpans()
        .filter(({ name }) => name === 'execute_tool refund')
        .map(pathTo),
    )
    .toEqual([['invoke_agent support', 'execute_tool billing', 'invoke_agent billing', 'execute_tool refund']]);
});
