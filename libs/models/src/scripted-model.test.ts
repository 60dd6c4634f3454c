import { textOf, toolUsesOf } from 'hookbus';
import { estimateTokens } from 'hookbus/internal/values';
import { expect, test } from 'vitest';
import { ScriptedModel } from './scripted-model.js';

const request = { messages: [{ role: 'user', content: [{ text: 'Hi' }] }], toolSpecs: [], systemPrompt: 'Be brief' };

async function play(model, { signal = new AbortController().signal, sent = request } = {}) {
  const chunks = [];
  return { chunks, ...(await model.generate(sent, { signal, onText: (text) => chunks.push(text) })) };
}

test('streams a string word by word, and estimates usage', async () => {
  const reply = await play(new ScriptedModel([' Hello  there\nyou']));
  expect(reply).toMatchObject({
    chunks: [' Hello  ', 'there\n', 'you'],
    message: { role: 'assistant', content: [{ text: ' Hello  there\nyou' }] },
    stopReason: 'end_turn',
    usage: { inputTokens: estimateTokens(request) },
  });
  expect(reply.usage.outputTokens).toBeGreaterThan(0);
});

test('streams the chunks given, with the stop reason given', async () => {
  const reply = await play(new ScriptedModel([{ chunks: ['sec', 'ret'], stopReason: 'max_tokens' }]));
  expect([reply.chunks, textOf(reply.message), reply.stopReason]).toEqual([['sec', 'ret'], 'secret', 'max_tokens']);
});

test('gives each tool call a new id each time, unless it has one', async () => {
  const toolUses = [{ name: 'a', input: { n: 1 } }, { name: 'b' }, { name: 'c', input: '{"n":', toolUseId: 'mine' }];
  const model = new ScriptedModel([{ text: 'On it', toolUses }], { repeat: true });
  const [first, second] = [await play(model), await play(model)];
  const calls = [...toolUsesOf(first.message), ...toolUsesOf(second.message)];
  expect(first).toMatchObject({
    stopReason: 'tool_use',
    unreadableInputs: { mine: expect.stringContaining('cut off') },
  });
  expect(calls.slice(0, 3).map((call) => call.input)).toEqual([{ n: 1 }, {}, {}]);
  expect(new Set(calls.map((call) => call.toolUseId)).size).toBe(5);
});

test('plays errors and functions, then says that it ran out', async () => {
  const error = new Error('boom');
  const model = new ScriptedModel([error, async ({ systemPrompt }) => systemPrompt, () => error, () => {}]);
  await expect(play(model)).rejects.toBe(error);
  expect(textOf((await play(model)).message)).toBe('Be brief');
  await expect(play(model)).rejects.toBe(error);
  await expect(play(model)).rejects.toThrow('turn for call 4 gave no reply');
  await expect(play(model)).rejects.toThrow('ran out of turns: this is call 5, and its script has 4');
});

test('keeps each request as it was', async () => {
  const model = new ScriptedModel(['ok']);
  const messages = [...request.messages];
  await play(model, { sent: { ...request, messages } });
  messages.push(messages[0]);
  expect(model.requests).toEqual([request]);
});

test('on repeat, loops and keeps the last 100 requests', async () => {
  const model = new ScriptedModel(['even', 'odd'], { repeat: true });
  for (let call = 0; call < 150; call++) {
    const reply = await play(model, { sent: { ...request, systemPrompt: String(call) } });
    expect(reply.chunks).toEqual([call % 2 ? 'odd' : 'even']);
  }
  expect([model.requests.length, model.requests[0].systemPrompt]).toEqual([100, '50']);
});

test('an abort ends a call before it starts, while it waits and while it streams', async () => {
  const model = new ScriptedModel([() => new Promise(() => {}), 'one two']);
  await expect(play(model, { signal: AbortSignal.abort('early') })).rejects.toBe('early');
  expect(model.requests).toEqual([]);

  const waiting = new AbortController();
  const reply = play(model, { signal: waiting.signal });
  waiting.abort('waiting');
  await expect(reply).rejects.toBe('waiting');

  const streaming = new AbortController();
  const options = { signal: streaming.signal, onText: (text) => streaming.abort(text) };
  await expect(model.generate(request, options)).rejects.toBe('one ');
});
