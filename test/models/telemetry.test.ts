import { once } from 'node:events';
import { createServer } from 'node:http';
import { ModelTextEvent } from 'hookbus';
import { Agent } from 'hookbus/agent';
import { ScriptedModel } from 'hookbus/models';
import { startTelemetry } from 'hookbus/telemetry/sdk';
import { startSpanCollector } from 'hookbus/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { get, sample } from '../operator/rig.js';
import { onFake, png } from './support.js';

test('the trace shows a repair, and spans and metrics count cached tokens and time', async () => {
  const collector = await startSpanCollector();
  onTestFinished(collector.stop);
  for (const [name, value] of Object.entries(collector.env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const telemetry = await startTelemetry({ serviceName: 'measured', prometheus: true });
  const server = createServer((request, response) => telemetry.scrape(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());

  const { model } = await onFake('deepseek-v4', ['Fine'], onTestFinished);
  await new Agent({ model }).invoke([png()]);
  const metrics = await get(`http://127.0.0.1:${server.address().port}`);
  const stopped = new Agent({
    name: 'stopped',
    model: new ScriptedModel([{ chunks: ['No', 'more'], delayMs: 5000 }]),
  });
  stopped.hooks.addGuard(ModelTextEvent, (event) => void (event.cancel = true), { split: 'any' });
  for await (const event of stopped.stream('Hi')) expect(event.type).not.toBe('text');
  await telemetry.shutdown();

  const attributesOf = (name) => collector.spans.filter((span) => span.name === name).map((span) => span.attributes);
  expect(attributesOf('history-repair/retry').map((span) => span['hookbus.repair'])).toEqual([
    'latest-attachments',
    undefined,
  ]);
  expect(attributesOf('chat scripted')).toMatchObject([{ 'gen_ai.response.finish_reasons': ['cancelled'] }]);
  expect(attributesOf('chat scripted')[0]).not.toHaveProperty(['error.type']);
  const tokens = { 'gen_ai.usage.input_tokens': 10, 'gen_ai.usage.cache_read.input_tokens': 4 };
  expect(attributesOf('chat deepseek-v4')).toMatchObject([{ 'error.type': 'rejected' }, tokens]);
  expect(attributesOf('invoke_agent agent')).toMatchObject([tokens]);
  expect(sample(metrics, 'gen_ai_client_token_usage_sum', { gen_ai_token_type: 'input' })).toBe(10);
  expect(sample(metrics, 'gen_ai_client_operation_duration_count', { error_type: 'rejected' })).toBe(1);
  expect(JSON.stringify(metrics).match(/gen_ai_client_operation_duration_count/g)).toHaveLength(2);
});
