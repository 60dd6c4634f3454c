import { expect, onTestFinished, test } from 'vitest';
import { startSpanCollector } from './span-collector.js';

test('it refuses what is not OTLP JSON, and goes on collecting', async () => {
  const { url, spans, stop } = await startSpanCollector();
  onTestFinished(stop);
  const post = async (path, body) => (await fetch(url + path, { method: 'POST', body })).status;
  const span = {
    traceId: 'a1',
    spanId: 'b2',
    parentSpanId: '',
    name: 'chat',
    attributes: [{ key: 'tokens', value: { intValue: '12' } }],
    startTimeUnixNano: '1500000',
    endTimeUnixNano: 2000000,
  };

  expect(await post('/v1/metrics', '{}')).toBe(404);
  expect(await post('/v1/traces', 'garbage')).toBe(400);
  expect(await post('/v1/traces', '{"resourceSpans":7}')).toBe(400);
  expect(await post('/v1/traces', JSON.stringify({ resourceSpans: [{ scopeSpans: [{ spans: [span] }] }] }))).toBe(200);
  expect(spans).toMatchObject([
    { name: 'chat', parentSpanId: undefined, attributes: { tokens: 12 }, resource: {}, startMs: 1.5, endMs: 2 },
  ]);
});
