import { expect, test } from 'vitest';
import { SetupError } from '../errors.js';
import { AfterToolsEvent, BeforeModelCallEvent, BeforeToolCallEvent } from '../events/table.js';
import { HookRegistry } from './registry.js';

const noop = () => {};
const oneHook = (registry) => registry.addCallback(BeforeToolCallEvent, noop);
const provider = (name, registerHooks = oneHook, settings = {}) => ({ name, registerHooks, ...settings });
const withOptions = (options) => (registry) => registry.addCallback(BeforeToolCallEvent, noop, options);
const names = (registry) => registry.hooks.map(({ spec }) => `${spec.service}/${spec.name}`);

test.for([
  ['nothing as a provider', (registry) => registry.addHook(undefined), /registerHooks/],
  ['a class that was not instantiated', (registry) => registry.addHook(HookRegistry), /registerHooks/],
  ['a provider with no name', (registry) => registry.addHook(provider(undefined)), /service name/],
  ['a name that means something to NATS', (registry) => registry.addHook(provider('a.>')), /"a\.>".*letters/],
  ['two providers with one name', (registry) => ['a', 'a'].map((name) => registry.addHook(provider(name))), /Two.*"a"/],
  ["a provider's bad default", (registry) => registry.addHook(provider('a', oneHook, { timeoutMs: 0 })), /timeoutMs/],
  ...[
    '{exec, run_sql}',
    'run_sql, exec',
    'run_sql|exec',
    'run_.*',
    '^run_sql$',
    'run_sql ',
    '{run_sql',
    '!run_sql',
  ].map((glob) => [
    `the glob "${glob}", which would match nothing`,
    withOptions({ tools: [glob] }),
    /tools\[0\]: expected one name/,
  ]),
  [
    "a provider's mistyped default",
    (registry) => registry.addHook(provider('a', oneHook, { tool: ['x'] })),
    /"tool".*Use tools/,
  ],
  ['an async registerHooks', (registry) => registry.addHook(provider('a', async () => {})), /async/],
  ["an event's name in place of the event", (registry) => registry.addCallback('BeforeToolCall', noop), /no event/],
  ['an observer of no events', (registry) => registry.addObserver([], noop), /no event/],
  ['a hook with no function', (registry) => registry.addGuard(BeforeToolCallEvent), /no function/],
  ['a guard with nothing to veto', (registry) => registry.addGuard(AfterToolsEvent, noop), /addCallback/],
  [
    'tools on a model event',
    (registry) => registry.addGuard(BeforeModelCallEvent, noop, { tools: ['a'] }),
    /tool events/,
  ],
  ['a misspelt option', withOptions({ timeout: 5 }), /"timeout"/],
  ['an infinite priority', withOptions({ priority: Infinity }), /priority/],
  ['a glob outside a list', withOptions({ tools: 'run_*' }), /tools/],
  ['an empty list of globs', withOptions({ agents: [] }), /match nothing/],
  ['an unknown failure policy', withOptions({ onFailure: 'ignore' }), /onFailure/],
  ['two hooks with one name', (registry) => [registry, registry].map(withOptions({ name: 'x' })), /Two hooks.*"x"/],
])('refuses %s', ([, misuse, says]) => {
  expect(() => misuse(new HookRegistry())).toThrow(SetupError);
  expect(() => misuse(new HookRegistry())).toThrow(says);
});

test('a provider that fails to register leaves nothing behind, and can be added again', async () => {
  const registry = new HookRegistry();
  registry.addHook(provider('first'));
  let kept;
  const broken = provider('second', (scoped) => {
    kept = scoped;
    oneHook(scoped);
    throw new Error('no config');
  });
  expect(() => registry.addHook(broken)).toThrow('no config');
  oneHook(kept);
  expect((await registry.open()).hooks).toHaveLength(1);
  registry.addHook(provider('second'));
  expect(names(registry)).toEqual(['first/BeforeToolCall-1', 'second/BeforeToolCall-1']);
});

test('a hook without a name is named by its event and its position in its service', () => {
  const registry = new HookRegistry();
  oneHook(registry);
  registry.addHook(
    provider('a', (scoped) => {
      oneHook(scoped);
      scoped.addCallback(AfterToolsEvent, noop);
      scoped.addGuard(BeforeToolCallEvent, noop);
    }),
  );
  expect(names(registry)).toEqual([
    'local/BeforeToolCall-1',
    'a/BeforeToolCall-1',
    'a/AfterTools-1',
    'a/BeforeToolCall-2',
  ]);
});

test("a hook's options beat its provider's, which beat the defaults", () => {
  const registry = new HookRegistry();
  registry.addHook(provider('a', withOptions({ priority: 0 }), { priority: 5, shadow: true, version: '2' }));
  const defaults = { timeoutMs: 5000, onFailure: 'abort', history: false, holdStream: true, ordered: true };
  expect(registry.hooks[0].spec).toMatchObject({ ...defaults, priority: 0, shadow: true, version: '2' });
});

test('a sealed registry refuses a hook that a provider adds late', () => {
  const registry = new HookRegistry();
  let kept;
  registry.addHook(provider('a', (scoped) => (kept = scoped)));
  registry.seal();
  expect(() => oneHook(kept)).toThrow(/after its worker started/);
});

test('a hook that is added later binds neither an open invocation nor a clone', async () => {
  const registry = new HookRegistry();
  oneHook(registry);
  const [opened, clone] = [await registry.open(), registry.clone()];
  oneHook(registry);
  expect([opened.hooks.length, clone.hooks.length, registry.hooks.length]).toEqual([1, 1, 2]);
});

test('what is removed leaves the rest, its clones and the invocations under way alone, and frees its name', async () => {
  const registry = new HookRegistry();
  const names = (hooks: readonly { spec: { name: string } }[]) => hooks.map(({ spec }) => spec.name);
  const audit = {
    name: 'audit',
    registerHooks: (own: HookRegistry) => own.addObserver(BeforeToolCallEvent, () => {}, { name: 'log' }),
  };
  const removeFirst = registry.addCallback(BeforeToolCallEvent, () => {});
  registry.addCallback(BeforeToolCallEvent, () => {});
  const removeAudit = registry.addHook(audit);
  const [clone, underWay] = [registry.clone(), await registry.open()];
  removeFirst();
  removeAudit();
  registry.addCallback(BeforeToolCallEvent, () => {});
  registry.addHook(audit);
  removeAudit();
  expect(names((await registry.open()).hooks)).toEqual(['BeforeToolCall-2', 'BeforeToolCall-3', 'log']);
  for (const { hooks } of [clone, underWay])
    expect(names(hooks)).toEqual(['BeforeToolCall-1', 'BeforeToolCall-2', 'log']);
});

test("a worker's hooks can't be removed", () => {
  const registry = new HookRegistry();
  const remove = registry.addGuard(BeforeToolCallEvent, () => {});
  registry.seal();
  expect(remove).toThrow('hookbus disable');
  expect(registry.hooks).toHaveLength(1);
});

test('a list of events is added whole or not at all, and a name gains each event', () => {
  const registry = new HookRegistry();
  const events = [BeforeToolCallEvent, BeforeModelCallEvent];
  expect(() => registry.addGuard(events, () => {}, { tools: ['pay'] })).toThrow('only to tool events');
  registry.addGuard(events, () => {}, { name: 'screen' });
  expect(registry.hooks.map(({ spec }) => spec.name)).toEqual(['screen-BeforeToolCall', 'screen-BeforeModelCall']);
});
