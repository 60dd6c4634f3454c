import {
  AfterToolCallEvent,
  AfterToolsEvent,
  BeforeInvocationEvent,
  BeforeToolCallEvent,
  BeforeToolsEvent,
} from 'hookbus';
import type { Behaviour } from '../behaviour.js';
import { calls, ONE_CALL } from '../conversation.js';
import { callback, cancelWith, guard, service } from '../providers.js';

export const matching: Behaviour[] = [
  {
    name: 'tool globs match whole names',
    providers: ({ note }) => [
      callback('a', BeforeToolCallEvent, (event) => note(event.toolUse.name), { tools: ['e*', 'ot?er', 'broke'] }),
    ],
    script: [{ toolUses: [{ name: 'echo' }, { name: 'broken' }, { name: 'other' }] }, 'done'],
    async check({ agent, seen, expect }) {
      await agent.invoke('hi');
      expect(seen).toEqual(['echo', 'other']);
    },
  },
  {
    name: 'a star matches any name that a model may make up',
    providers: ({ note }) => [
      callback('a', BeforeToolCallEvent, (event) => note(event.toolUse.name), { tools: ['*'] }),
    ],
    script: [{ toolUses: ['a/b', '.a', '..', '', 'a\nb'].map((name) => ({ name })) }, 'done'],
    async check({ agent, seen, expect }) {
      await agent.invoke('hi');
      expect(seen).toEqual(['a/b', '.a', '..', '', 'a\nb']);
    },
  },
  {
    name: 'globs ignore letter case',
    providers: () => [guard('a', BeforeToolCallEvent, cancelWith('No'), { tools: ['Ech?'], agents: ['BILLING-*'] })],
    script: ONE_CALL,
    async check({ newAgent, ran, expect }) {
      await newAgent({ name: 'billing-eu' }).invoke('hi');
      expect(ran).toEqual([]);
    },
  },
  {
    name: 'a name of any length is matched at once',
    providers: ({ note }) => [callback('a', BeforeToolCallEvent, () => note('matched'), { tools: ['*a*a*b'] })],
    script: [{ toolUses: ['a'.repeat(100_000), `${'a'.repeat(100_000)}b`].map((name) => ({ name })) }, 'done'],
    async check({ agent, seen, expect }) {
      await agent.invoke('hi');
      expect(seen).toEqual(['matched']);
    },
  },
  {
    name: 'agent globs choose the agents that a hook binds',
    providers: () => [guard('a', BeforeInvocationEvent, cancelWith('No'), { agents: ['billing-*'] })],
    script: ['done'],
    async check({ agent, newAgent, expect }) {
      expect((await agent.invoke('hi')).text).toBe('done');
      expect((await newAgent({ name: 'billing-eu' }).invoke('hi')).text).toBe('No');
    },
  },
  {
    name: 'after a reroute, hooks match any name that the call has had',
    providers: ({ note }) => [
      service('router', (registry) => {
        for (const name of ['broken', 'other']) {
          registry.addCallback(BeforeToolCallEvent, (event) => {
            event.selectedTool = name;
          });
        }
      }),
      service('watch', (registry) => {
        registry.addCallback(BeforeToolCallEvent, () => note('too early'), { tools: ['other'], priority: -1 });
        for (const name of ['echo', 'broken', 'other', 'wait']) {
          const options = { tools: [name] };
          registry.addCallback(BeforeToolCallEvent, () => note(`callback ${name}`), options);
          registry.addGuard(BeforeToolCallEvent, () => note(`guard ${name}`), options);
          registry.addCallback(AfterToolCallEvent, () => note(`after ${name}`), options);
          registry.addCallback(AfterToolsEvent, () => note(`batch ${name}`), options);
        }
      }),
    ],
    script: ONE_CALL,
    async check({ agent, seen, expect }) {
      await agent.invoke('hi');
      const kinds = ['callback', 'guard', 'after', 'batch'];
      expect(new Set(seen)).toEqual(
        new Set(kinds.flatMap((kind) => [`${kind} echo`, `${kind} broken`, `${kind} other`])),
      );
    },
  },
  {
    name: "a provider's tools apply to its tool events alone, and a hook's own replace them",
    providers: ({ note }) => [
      service(
        'a',
        (registry) => {
          registry.addCallback(BeforeInvocationEvent, () => note('invocation'));
          registry.addCallback(BeforeToolsEvent, () => note('batch with other'));
          registry.addCallback(BeforeToolsEvent, () => note('batch with echo'), { tools: ['echo'] });
        },
        { tools: ['other'] },
      ),
    ],
    script: [calls('echo'), { toolUses: [{ name: 'broken' }, { name: 'other' }] }, 'done'],
    async check({ agent, seen, expect }) {
      await agent.invoke('hi');
      expect(seen).toEqual(['invocation', 'batch with echo', 'batch with other']);
    },
  },
  {
    name: 'a hook that does not match needs no worker',
    remoteOnly: true,
    providers: () => [guard('a', BeforeToolCallEvent, cancelWith('No'), { tools: ['other'] })],
    script: ONE_CALL,
    async check({ agent, ran, stopWorkers, expect }) {
      await stopWorkers();
      await agent.invoke('hi');
      expect(ran).toHaveLength(1);
    },
  },
];
