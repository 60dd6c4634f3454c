import { DEFAULT_SETTINGS } from 'hookbus/internal/contract';
import { expect, it } from 'vitest';
import { loosenings } from './loosening.js';

const hook = (more = {}) => ({
  ...DEFAULT_SETTINGS,
  service: 'policy',
  name: 'judge',
  kind: 'guard',
  event: 'BeforeToolCall',
  ...more,
});

it.each([
  [{}, { name: 'renamed' }, 'drops the hook judge'],
  [{}, { event: 'AfterToolCall' }, 'takes judge off BeforeToolCall'],
  [{}, { shadow: true }, 'shadows judge'],
  [{}, { kind: 'callback' }, 'turns judge into a callback'],
  [{ kind: 'callback' }, { kind: 'observer' }, 'turns judge into an observer'],
  [{}, { onFailure: 'continue' }, 'lets judge fail open'],
  [{ event: 'AfterModelCall' }, { event: 'AfterModelCall', holdStream: false }, 'lets text stream past judge'],
  [{ event: 'AfterToolCall' }, { event: 'AfterToolCall', holdStream: false }, 'lets text stream past judge'],
  [{}, { agents: ['analyst'] }, 'narrows the agents of judge'],
  [{ tools: ['a', 'b'] }, { tools: ['a'] }, 'narrows the tools of judge'],
  [{ tools: ['run_*'] }, { tools: ['run_?'] }, 'narrows the tools of judge'],
  [{ tools: ['run_?'] }, { tools: ['run_a'] }, 'narrows the tools of judge'],
  [{ tools: ['run_{a,b}'] }, { tools: ['run_{a,c}'] }, 'narrows the tools of judge'],
  [{ tools: ['{a,b}'.repeat(40)] }, { tools: ['a*'] }, 'narrows the tools of judge'],
])('%j to %j %s', (before, after, reason) => {
  expect(loosenings([hook(before)], [hook(after)])).toEqual([reason]);
});

it.each([
  [{}, { priority: 5, timeoutMs: 10, history: true }],
  [{ shadow: true }, { name: 'renamed' }],
  [{ kind: 'callback', onFailure: 'continue' }, {}],
  [{ tools: ['a'] }, {}],
  [{}, { tools: ['*'] }],
  [{ tools: ['run_sql', 'run_?'] }, { tools: ['run_*'] }],
  [{ agents: ['{a,b}-?'] }, { agents: ['b-?', 'a-*', 'c'] }],
])('%j to %j loosens nothing', (before, after) => {
  expect(loosenings([hook(before)], [hook(after)])).toEqual([]);
});

it('follows unnamed hooks through the renaming that a new one causes, and counts each once', () => {
  const unnamed = (...tools) =>
    tools.map((name, index) => hook({ name: `BeforeToolCall-${index + 1}`, tools: [name] }));
  expect(loosenings(unnamed('a', 'b'), unnamed('new', 'a', 'b'))).toEqual([]);
  expect(loosenings(unnamed('a', 'a'), unnamed('a'))).toEqual(['drops the hook BeforeToolCall-2']);
});

it('lets a callback stop holding the reply only when its service begins to rewrite the stream as strictly', () => {
  const holding = hook({ kind: 'callback', event: 'AfterModelCall' });
  const streaming = { ...holding, holdStream: false };
  const onStream = hook({ name: 'stream', kind: 'callback', event: 'ModelText' });
  const loosened = ['lets text stream past judge'];

  expect(loosenings([holding], [streaming, onStream])).toEqual([]);
  expect(loosenings([holding], [streaming, { ...onStream, onFailure: 'continue' }])).toEqual(loosened);
  expect(loosenings([holding, onStream], [streaming, onStream])).toEqual(loosened);
  expect(loosenings([{ ...holding, kind: 'guard' }], [{ ...streaming, kind: 'guard' }, onStream])).toEqual(loosened);
});
