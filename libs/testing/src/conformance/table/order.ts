import {
  AfterInvocationEvent,
  ALL_EVENTS,
  BeforeInvocationEvent,
  BeforeToolCallEvent,
  type HookProvider,
} from 'hookbus';
import type { Behaviour } from '../behaviour.js';
import { ONE_CALL, transcript } from '../conversation.js';
import type { Probe } from '../journal.js';
import { callback, cancelWith, service } from '../providers.js';

/** Notes each label on the way into an invocation, and on the way out. */
function around({ note }: Probe, name: string, priority: number, labels = [name]): HookProvider {
  return service(
    name,
    (registry) => {
      for (const label of labels) {
        registry.addCallback(BeforeInvocationEvent, () => note(label));
        registry.addCallback(AfterInvocationEvent, () => note(label));
      }
    },
    { priority },
  );
}

const thereAndBack = (labels: string[]) => [...labels, ...labels.toReversed()];

const startingIn = (names: string): Behaviour => ({
  name: `services at priorities 10, 20 and 20 make one chain when they start as ${names}`,
  providers: (probe) => names.split('').map((name) => around(probe, name, name === 'z' ? 10 : 20)),
  script: ['done'],
  async check({ agent, seen, expect }) {
    await agent.invoke('hi');
    expect(seen).toEqual(thereAndBack(['z', 'a', 'b']));
  },
});

export const order: Behaviour[] = [
  ...['zab', 'baz', 'bza'].map(startingIn),
  {
    name: 'ties go to local hooks, then by service name, then as registered, and After events reverse it all',
    local: (probe) => [around(probe, 'a-local', 0), around(probe, 'late-local', 0.5)],
    providers: (probe) => [around(probe, 'c', 0, ['c2', 'c1']), around(probe, 'b', 0), around(probe, 'early', -0.5)],
    script: ['done'],
    async check({ agent, seen, expect }) {
      await agent.invoke('hi');
      expect(seen).toEqual(thereAndBack(['early', 'a-local', 'b', 'c2', 'c1', 'late-local']));
    },
  },
  {
    name: 'a local hook wins a tie with a remote one whatever their names',
    remoteOnly: true,
    local: (probe) => [around(probe, 'z', 0)],
    providers: (probe) => [around(probe, 'a', 0)],
    script: ['done'],
    async check({ agent, seen, expect }) {
      await agent.invoke('hi');
      expect(seen).toEqual(thereAndBack(['z', 'a']));
    },
  },
  {
    name: 'the events come in order, each After event backwards and the others forwards',
    providers: ({ note }) => [
      service(
        'a',
        (registry) => {
          for (const type of ALL_EVENTS) {
            registry.addCallback(type, (event) => note(`${event.type} 2`));
            registry.addCallback(type, (event) => note(`${event.type} 1`), { priority: 1 });
          }
        },
        { priority: 2 },
      ),
    ],
    script: ONE_CALL,
    async check({ agent, seen, expect }) {
      await agent.invoke('hi');
      const modelCall = ['BeforeModelCall', 'AfterModelCall', 'MessageAdded'];
      const tools = ['BeforeTools', 'BeforeToolCall', 'AfterToolCall', 'MessageAdded', 'AfterTools'];
      const events = ['BeforeInvocation', 'MessageAdded', ...modelCall, ...tools, ...modelCall, 'AfterInvocation'];
      expect(seen).toEqual(
        events.flatMap((type) => (type.startsWith('After') ? [2, 1] : [1, 2]).map((n) => `${type} ${n}`)),
      );
    },
  },
  {
    name: "a hook that changes nothing, and the tool, see an earlier hook's input",
    providers: ({ note }) => [
      callback('a', BeforeToolCallEvent, (event) => {
        event.toolUse.input = { n: 2 };
      }),
      callback('b', BeforeToolCallEvent, (event) => note(event.toolUse.input)),
    ],
    script: ONE_CALL,
    async check({ agent, ran, seen, expect }) {
      await agent.invoke('hi');
      expect(seen).toEqual([{ n: 2 }]);
      expect(ran).toEqual([{ name: 'echo', input: { n: 2 } }]);
      expect(transcript(agent.messages)[1]).toBe('assistant: echo({"n":1})');
    },
  },
  {
    name: 'the last writer of cancel gives the reason',
    providers: () => [
      callback('a', BeforeInvocationEvent, cancelWith('first')),
      callback('b', BeforeInvocationEvent, (event) => {
        event.cancel = `${event.cancel}, second`;
      }),
    ],
    script: [],
    async check({ agent, expect }) {
      expect(await agent.invoke('hi')).toMatchObject({ text: 'first, second', cancelledBy: { service: 'b' } });
    },
  },
  {
    name: "a later callback lifts an earlier one's cancel",
    providers: () => [
      callback('a', BeforeToolCallEvent, cancelWith('No')),
      callback('b', BeforeToolCallEvent, cancelWith(false)),
    ],
    script: ONE_CALL,
    async check({ agent, ran, expect }) {
      await agent.invoke('hi');
      expect(ran).toHaveLength(1);
    },
  },
];
