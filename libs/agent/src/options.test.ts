import { SetupError } from 'hookbus';
import { ScriptedModel } from 'hookbus/models';
import { expect, test } from 'vitest';
import { z } from 'zod';
import {
  Agent,
  ModelRetryStrategy,
  SlidingWindowConversationManager,
  SummarizingConversationManager,
  tool,
} from './index.js';

const model = new ScriptedModel([]);
const definition = { name: 'it', description: '', inputSchema: z.object({}), run() {} };
const hooksOf = (options) =>
  new Agent({ model, ...options }).hooks.hooks.map(({ spec }) => `${spec.service}/${spec.name}`);

test.for([
  ['no model', { model: undefined }, /model/],
  ['a misspelt option', { hook: [] }, /"hook"/],
  ['a bus that was not awaited', { bus: Promise.resolve() }, /await/],
  ['a definition in place of a tool', { tools: [definition] }, /tool\(\)/],
  ['an agent in place of a tool', { tools: [new Agent({ model })] }, /tools\[0\].*asTool\(\)/],
  ['a list of tools that was not spread', { tools: [[tool(definition)]] }, /tools\[0\].*Spread/],
  ['tools that were not awaited', { tools: Promise.resolve([]) }, /tools.*await/],
  ['a tool that was not awaited', { tools: [Promise.resolve([])] }, /tools\[0\].*await/],
  ['true in place of a built-in', { historyRepair: true }, /historyRepair.*or false/],
  ['two tools with one name', { tools: [tool(definition), tool(definition)] }, /Two tools.*"it"/],
  ['a function in place of a provider', { hooks: [() => {}] }, /registerHooks/],
  ['an illegal name', { name: 'my agent' }, /name/],
  ['an empty session id', { sessionId: '' }, /sessionId/],
  ['no turns', { maxTurns: 0 }, /maxTurns/],
])('refuses %s', ([, options, says]) => {
  expect(() => hooksOf(options)).toThrow(SetupError);
  expect(() => hooksOf(options)).toThrow(says);
});

test('the built-ins are there by default, and each can be left out', () => {
  const repair = ['history-repair/measure', 'history-repair/cut', 'history-repair/retry'];
  expect(hooksOf({})).toEqual([
    'conversation-manager/trim',
    'conversation-manager/shorten',
    'model-retry/back-off',
    ...repair,
  ]);
  expect(hooksOf({ conversationManager: false, historyRepair: false })).toEqual(['model-retry/back-off']);
  expect(hooksOf({ conversationManager: false, retryStrategy: false })).toEqual([]);
});

test('a manager replaces the default one, as an option or among the hooks', () => {
  const manager = new SummarizingConversationManager();
  const expected = ['conversation-manager/ask', 'conversation-manager/replace'];
  expect(hooksOf({ retryStrategy: false, conversationManager: manager })).toEqual(expected);
  expect(hooksOf({ retryStrategy: false, hooks: [manager] })).toEqual(expected);
});

test('the built-ins refuse bad options by name', () => {
  expect(() => new SlidingWindowConversationManager({ windowSize: 0 })).toThrow(/windowSize/);
  expect(() => new SummarizingConversationManager({ maxMessages: 5, keepMessages: 5 })).toThrow(/keepMessages/);
  expect(() => new ModelRetryStrategy({ attempts: 3 })).toThrow(/"attempts"/);
});
