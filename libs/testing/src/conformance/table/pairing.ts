import {
  AfterInvocationEvent,
  AfterToolCallEvent,
  ALL_EVENTS,
  BeforeInvocationEvent,
  BeforeModelCallEvent,
  BeforeToolCallEvent,
  BeforeToolsEvent,
  type HookProvider,
  MessageAddedEvent,
} from 'hookbus';
import type { Behaviour, Scene } from '../behaviour.js';
import { calls, ONE_CALL, TWO_CALLS } from '../conversation.js';
import type { Probe } from '../journal.js';
import { callback, cancelWith, fail, guard, hang, service, untyped } from '../providers.js';

interface Mark {
  readonly type: string;
  readonly stepId: string;
  readonly outcome?: string;
}

interface Story extends Pick<Behaviour, 'script'> {
  readonly providers?: Behaviour['providers'];
  readonly act?: (scene: Scene) => Promise<unknown>;
  /** The steps in the order in which they began, each with the outcome of its After event. */
  readonly steps: string[];
}

function recorder({ note }: Probe): HookProvider {
  const types = ALL_EVENTS.filter((type) => type !== MessageAddedEvent);
  return service(
    'recorder',
    (registry) => {
      for (const type of types) {
        registry.addCallback(type, (event) =>
          note({ type: type.name, stepId: event.stepId, outcome: untyped(event).outcome }),
        );
      }
    },
    { priority: -1, holdStream: false },
  );
}

function paired(when: string, { script, providers, act = ({ agent }) => agent.invoke('hi'), steps }: Story): Behaviour {
  return {
    name: `each step is closed ${when}`,
    providers: (probe) => [recorder(probe), ...(providers?.(probe) ?? [])],
    script,
    async check(scene) {
      await Promise.allSettled([act(scene)]);
      const marks = scene.seen.filter((entry) => typeof entry === 'object') as Mark[];
      const stepIds = [...new Set(marks.map(({ stepId }) => stepId))];
      const told = stepIds.map((id) =>
        marks.filter(({ stepId }) => stepId === id).map(({ type, outcome }) => [type, outcome]),
      );
      const wanted = steps.map((step) => step.split(' '));
      scene.expect(told).toEqual(
        wanted.map(([name, outcome]) => [
          [`Before${name}`, undefined],
          [`After${name}`, outcome],
        ]),
      );
      scene.expect(marks.at(-1)?.type).toBe('AfterInvocation');
    },
  };
}

const abortAt =
  (cue: string) =>
  async ({ agent, until }: Scene) => {
    const controller = new AbortController();
    void until(cue).then(() => controller.abort());
    await agent.invoke('hi', { signal: controller.signal });
  };

/** A service that comes after `first` in the chain, and has callbacks for both events of a tool call and an invocation. */
function leftOut(
  when: string,
  first: Behaviour['providers'],
  act: NonNullable<Story['act']>,
  got: string[],
): Behaviour {
  const types = [BeforeInvocationEvent, BeforeToolCallEvent, AfterToolCallEvent, AfterInvocationEvent];
  return {
    name: `a service gets no After event whose Before never reached it, ${when}`,
    providers: (probe) => [
      ...first(probe),
      service('pair', (registry) => {
        for (const type of types) registry.addCallback(type, () => probe.note(type.name));
      }),
      callback('watch', AfterInvocationEvent, () => probe.note('ended'), { priority: -1 }),
    ],
    script: ONE_CALL,
    async check(scene) {
      await Promise.allSettled([act(scene)]);
      scene.expect(scene.seen.filter((entry) => entry !== 'judging')).toEqual([...got, 'ended']);
    },
  };
}

export const pairing: Behaviour[] = [
  leftOut(
    'after an abort in BeforeInvocation',
    ({ note }) => [callback('a', BeforeInvocationEvent, () => note('judging').then(hang))],
    abortAt('judging'),
    [],
  ),
  leftOut(
    'after an abort in BeforeToolCall',
    ({ note }) => [callback('a', BeforeToolCallEvent, () => note('judging').then(hang))],
    abortAt('judging'),
    ['BeforeInvocation', 'AfterInvocation'],
  ),
  leftOut(
    "after a callback's question",
    () => [callback('a', BeforeToolCallEvent, (event) => void event.interrupt({ name: 'ask' }))],
    ({ agent }) => agent.invoke('hi'),
    ['BeforeInvocation', 'AfterInvocation'],
  ),
  paired('in a run with a tool that fails', {
    script: [{ toolUses: [{ name: 'echo' }, { name: 'broken' }] }, 'done'],
    steps: ['Invocation ok', 'ModelCall ok', 'Tools ok', 'ToolCall ok', 'ToolCall error', 'ModelCall ok'],
  }),
  paired('after a cancelled invocation', {
    providers: () => [guard('a', BeforeInvocationEvent, cancelWith(true))],
    script: [],
    steps: ['Invocation cancelled'],
  }),
  paired('after a cancelled model call', {
    providers: () => [guard('a', BeforeModelCallEvent, cancelWith(true))],
    script: [],
    steps: ['Invocation cancelled', 'ModelCall cancelled'],
  }),
  paired("after a model's error", { script: [new Error('down')], steps: ['Invocation error', 'ModelCall error'] }),
  paired('after a failure before the model call', {
    providers: () => [callback('a', BeforeModelCallEvent, fail)],
    script: [],
    steps: ['Invocation hook_failed', 'ModelCall hook_failed'],
  }),
  paired('after a failure before the batch', {
    providers: () => [guard('a', BeforeToolsEvent, fail)],
    script: ONE_CALL,
    steps: ['Invocation hook_failed', 'ModelCall ok', 'Tools hook_failed'],
  }),
  paired('after a throw in the middle of judging a batch', {
    providers: () => [
      callback('a', BeforeToolCallEvent, (event) => {
        if (event.toolUse.input.n === 2) fail();
      }),
    ],
    script: [calls('echo', { n: 1 }, { n: 2 }, { n: 3 })],
    steps: [
      'Invocation hook_failed',
      'ModelCall ok',
      'Tools hook_failed',
      'ToolCall hook_failed',
      'ToolCall hook_failed',
    ],
  }),
  paired("after a throw on one call's result while another tool is at work", {
    providers: ({ note }) => [
      callback('a', AfterToolCallEvent, () => note('release tool').then(fail), { tools: ['echo'] }),
    ],
    script: [{ toolUses: [{ name: 'wait' }, { name: 'echo' }] }],
    steps: ['Invocation hook_failed', 'ModelCall ok', 'Tools hook_failed', 'ToolCall ok', 'ToolCall ok'],
  }),
  paired('for each attempt of a retried call', {
    providers: () => [
      callback('a', AfterToolCallEvent, (event) => {
        event.retry = event.attempt === 1;
      }),
    ],
    script: ONE_CALL,
    steps: ['Invocation ok', 'ModelCall ok', 'Tools ok', 'ToolCall ok', 'ToolCall ok', 'ModelCall ok'],
  }),
  paired('at a pause', {
    providers: () => [
      guard('a', BeforeToolCallEvent, (event) => {
        if (event.toolUse.input.n === 2) event.interrupt({ name: 'ask' });
      }),
    ],
    script: TWO_CALLS,
    steps: [
      'Invocation interrupted',
      'ModelCall ok',
      'Tools interrupted',
      'ToolCall interrupted',
      'ToolCall interrupted',
    ],
  }),
  paired('after an abort during a guard', {
    providers: ({ note }) => [guard('a', BeforeToolCallEvent, () => note('judging').then(hang))],
    script: ONE_CALL,
    act: abortAt('judging'),
    steps: ['Invocation error', 'ModelCall ok', 'Tools cancelled', 'ToolCall cancelled'],
  }),
  paired('after an abort during a tool', {
    script: [calls('wait')],
    act: abortAt('tool waits'),
    steps: ['Invocation error', 'ModelCall ok', 'Tools cancelled', 'ToolCall error'],
  }),
  paired('by the time an abandoned stream lets go', {
    script: [calls('wait')],
    async act({ agent }) {
      for await (const event of agent.stream('hi')) if (event.type === 'toolUse') break;
    },
    steps: ['Invocation error', 'ModelCall ok', 'Tools cancelled', 'ToolCall error'],
  }),
];
