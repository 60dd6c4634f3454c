import {
  AfterInvocationEvent,
  AfterModelCallEvent,
  AfterToolCallEvent,
  BeforeModelCallEvent,
  BeforeToolCallEvent,
  type CallbackEvent,
  type EventType,
  MessageAddedEvent,
} from 'hookbus';
import type { Behaviour } from '../behaviour.js';
import { ONE_CALL, user } from '../conversation.js';
import { callback, guard, untyped } from '../providers.js';

const set = (target: unknown, field: string, value: unknown) => {
  untyped(target)[field] = value;
};

/** The hook fails as `invalid`, with a message that fits `says`. */
function refused<T extends EventType>(
  what: string,
  type: T,
  says: RegExp,
  run: (event: CallbackEvent<T>) => unknown,
): Behaviour {
  return { name: `${what} is the hook's failure`, providers: () => [callback('a', type, run)], ...invalid(type, says) };
}

function invalid(type: EventType, says: RegExp): Pick<Behaviour, 'script' | 'check'> {
  return {
    script: ONE_CALL,
    async check({ agent, expect }) {
      const error = { code: 'invalid', service: 'a', event: type.name, message: expect.stringMatching(says) };
      await expect(agent.invoke('hi')).rejects.toMatchObject(error);
    },
  };
}

function swallow(run: () => unknown): void {
  try {
    run();
  } catch {
    // The chain must hear of it all the same.
  }
}

export const misuse: Behaviour[] = [
  refused('writing a read-only field', BeforeModelCallEvent, /modelId is read-only/, (event) =>
    set(event, 'modelId', 'x'),
  ),
  refused(
    'writing a read-only field and catching the throw',
    BeforeToolCallEvent,
    /requestedTool is read-only/,
    (event) => swallow(() => set(event, 'requestedTool', 'other')),
  ),
  refused(
    'deleting a read-only field',
    AfterToolCallEvent,
    /attempt is read-only/,
    (event) => delete untyped(event).attempt,
  ),
  refused('editing a read-only message in place', MessageAddedEvent, /message is read-only/, (event) =>
    set(event.message.content[0], 'text', 'edited'),
  ),
  refused('editing the context', BeforeToolCallEvent, /context is read-only/, (event) =>
    set(event.context.attributes, 'role', 'admin'),
  ),
  refused("changing a call's name", BeforeToolCallEvent, /selectedTool/, (event) =>
    set(event.toolUse, 'name', 'other'),
  ),
  refused("changing a call's id", BeforeToolCallEvent, /toolUseId/, (event) => set(event.toolUse, 'toolUseId', 'x')),
  refused("changing a result's toolUseId", AfterToolCallEvent, /toolUseId/, (event) =>
    set(event.result, 'toolUseId', 'x'),
  ),
  refused('removing a result', AfterToolCallEvent, /result/, (event) => set(event, 'result', undefined)),
  refused('writing a mistyped field', BeforeToolCallEvent, /"cancelTool".*Use cancel/, (event) =>
    set(event, 'cancelTool', 'No'),
  ),
  refused('writing a mistyped field and catching the throw', BeforeModelCallEvent, /Use systemPrompt/, (event) =>
    swallow(() => set(event, 'system_prompt', 'x')),
  ),
  refused('reading a mistyped field', BeforeToolCallEvent, /Use toolUse\.name/, (event) => untyped(event).toolName),
  refused('cancelling an event that has no cancel', AfterInvocationEvent, /no field "cancel"/, (event) =>
    set(event, 'cancel', true),
  ),
  refused('returning a cancel', BeforeToolCallEvent, /event\.cancel/, () => ({ cancel: 'No' })),
  refused('a value of the wrong type', BeforeToolCallEvent, /cancel: expected/, (event) => set(event, 'cancel', 1)),
  refused('a value that is not JSON', BeforeToolCallEvent, /notes.*Date/, (event) =>
    set(event.notes, 'at', new Date()),
  ),
  refused('a value that contains itself', BeforeToolCallEvent, /contains itself/, (event) =>
    set(event.notes, 'me', event.notes),
  ),
  refused('a malformed message', BeforeModelCallEvent, /messages\[0\]\.content/, (event) =>
    set(event.messages[0], 'content', 'hi'),
  ),
  refused('leaving a tool result without its call', BeforeModelCallEvent, /tool result/, (event) =>
    event.messages.splice(1, 1),
  ),
  refused('leaving a tool call without its result', BeforeModelCallEvent, /no result/, (event) =>
    event.messages.splice(2, 1),
  ),
  refused("a reply in the user's role", AfterModelCallEvent, /assistant/, (event) =>
    set(event.stopResponse, 'message', user('x')),
  ),
  refused('reading history without asking for it', MessageAddedEvent, /history: true/, (event) => event.history),
  refused('interrupting a model call', BeforeModelCallEvent, /interrupt/, (event) =>
    swallow(() => (event as unknown as BeforeToolCallEvent).interrupt({ name: 'ask' })),
  ),
  {
    name: "a guard's edit in place is its failure",
    providers: () => [guard('a', BeforeToolCallEvent, (event) => set(event.toolUse.input, 'n', 2))],
    ...invalid(BeforeToolCallEvent, /guard can only set cancel/),
  },
  {
    name: "a guard's note is its failure",
    providers: () => [guard('a', AfterToolCallEvent, (event) => swallow(() => set(event, 'notes', { n: 1 })))],
    ...invalid(AfterToolCallEvent, /guard can only set cancel/),
  },
  {
    name: 'writes that come after the hook has returned are ignored',
    providers: ({ note, until }) => [
      callback('a', BeforeToolCallEvent, (event) => {
        const input = { list: [1] };
        event.toolUse.input = input;
        void until('b started').then(() => {
          input.list.push(2);
          event.toolUse.input.late = true;
          event.cancel = 'late';
          return note('wrote');
        });
      }),
      callback('b', BeforeToolCallEvent, () => note('b started').then(() => until('wrote'))),
    ],
    script: ONE_CALL,
    async check({ agent, ran, expect }) {
      await agent.invoke('hi');
      expect(ran).toEqual([{ name: 'echo', input: { list: [1] } }]);
    },
  },
];
