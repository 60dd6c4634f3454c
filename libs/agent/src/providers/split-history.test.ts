import fc from 'fast-check';
import { checkToolPairs } from 'hookbus/internal/events';
import { expect, test } from 'vitest';
import { splitHistory } from './split-history.js';

const said = (role, text) => ({ role, content: [{ text }] });
const pair = (toolUseId) => [
  { role: 'assistant', content: [{ toolUse: { toolUseId, name: 'echo', input: {} } }] },
  { role: 'user', content: [{ toolResult: { toolUseId, content: [] } }] },
];
const isPrompt = ({ role, content }) => role === 'user' && !content[0].toolResult;

/** Valid conversations, stopped at any point, in which a prompt may follow a prompt or a tool result. */
const conversations = fc
  .tuple(fc.array(fc.constantFrom('user', 'assistant', 'pair', 'pair'), { maxLength: 20, size: 'max' }), fc.boolean())
  .map(([steps, midCall]) => [
    ...['user', ...steps].flatMap((step, index) => (step === 'pair' ? pair(`${index}`) : said(step, `${index}`))),
    ...pair('open').slice(0, midCall ? 1 : 0),
  ]);

function forAnySplit(check) {
  const property = fc.property(conversations, fc.integer({ min: 1, max: 12 }), (messages, limit) => {
    check({ messages, limit, ...splitHistory(messages, limit) });
  });
  fc.assert(property, { seed: 3, numRuns: 500 });
}

test('never parts a call from its result, in either half', () => {
  forAnySplit(({ messages, older, kept }) => {
    expect(checkToolPairs(kept)).toEqual(checkToolPairs(messages));
    expect(checkToolPairs(older).size).toBe(0);
  });
});

test('starts with a prompt, and keeps the current prompt and the last message', () => {
  forAnySplit(({ messages, kept }) => {
    expect(isPrompt(kept[0])).toBe(true);
    expect(kept).toContain(messages.findLast(isPrompt));
    expect(kept.at(-1)).toBe(messages.at(-1));
  });
});

test('keeps the order, and loses no message from both halves', () => {
  forAnySplit(({ messages, older, kept }) => {
    expect(kept).toEqual(messages.filter((message) => kept.includes(message)));
    expect([...new Set([...older, ...kept])]).toEqual(messages);
  });
});

test('keeps to any limit that has room for a prompt of four parts and one exchange', () => {
  forAnySplit(({ messages, limit, kept }) => {
    expect(kept.length).toBeLessThanOrEqual(Math.max(limit, 6));
    expect(kept.length === messages.length || messages.length > limit).toBe(true);
  });
});

test('keeps the prompt when a hook has added context after it', () => {
  const said = (text) => ({ role: 'user', content: [{ text }] });
  const exchange = (toolUseId) => [
    { role: 'assistant', content: [{ toolUse: { toolUseId, name: 'echo', input: {} } }] },
    { role: 'user', content: [{ toolResult: { toolUseId, content: [] } }] },
  ];
  const messages = [said('prompt'), said('context'), ...['a', 'b', 'c'].flatMap(exchange)];
  for (let limit = 1; limit <= messages.length; limit++) {
    expect(splitHistory(messages, limit).kept.slice(0, 2)).toEqual([said('prompt'), said('context')]);
  }
});
