import { stripVTControlCharacters } from 'node:util';
import { expect, test } from 'vitest';
import { drawWaterfall } from './draw-waterfall.js';

function agentSpan(name, attributes, parentSpanId?) {
  const resource = { 'process.pid': 100 };
  return { name, spanId: name, parentSpanId, kind: 'client', attributes, resource, startMs: 0, endMs: 10 } as any;
}

test("a stream hook that stops the model is drawn with its worker's pid, and the model has not failed", () => {
  const hop = { 'hookbus.event': 'ModelText', 'hookbus.hook': 'veto', 'hookbus.outcome': 'cancelled' };
  const spans = [
    agentSpan('run', { 'gen_ai.operation.name': 'invoke_agent' }),
    agentSpan('chat', { 'gen_ai.operation.name': 'chat', 'error.type': 'AbortError' }, 'run'),
    agentSpan('style/veto', { ...hop, 'hookbus.replica': 'pod-7-200-3f09c2' }, 'run'),
  ];
  const [, , model, hook] = drawWaterfall(spans, 100).map((line) => stripVTControlCharacters(line));
  expect(model).toMatch(/chat +100 .* aborted$/);
  expect(hook).toMatch(/ModelText +style\/veto +200 .* cancelled$/);
});
