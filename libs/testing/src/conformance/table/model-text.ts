import { AfterModelCallEvent, BeforeModelCallEvent, type HookOptions, ModelTextEvent, textOf } from 'hookbus';
import type { Behaviour } from '../behaviour.js';
import { assistant, calls, read, transcript } from '../conversation.js';
import { callback, cancelWith, fail, guard, observer, service } from '../providers.js';

/** No row depends on how a host groups the chunks, as that changes with the time that a hop takes. */

const REPLY = { chunks: ['Hello there. ', 'The sec', 'ret is out. ', 'Bye'], delayMs: 5 };
const WHOLE = REPLY.chunks.join('');
const NO_BUILT_INS = { conversationManager: false, retryStrategy: false } as const;
const ANY = { split: 'any' } as const;

function replacing(name: string, from: string, to: string, options?: HookOptions) {
  const replace = (event: ModelTextEvent) => {
    event.text = event.text.replaceAll(from, to);
  };
  return callback(name, ModelTextEvent, replace, options);
}

function refusing(word: string, options?: HookOptions) {
  return guard(
    'scan',
    ModelTextEvent,
    (event) => {
      if (event.text.includes(word)) event.cancel = 'Not that';
    },
    options,
  );
}

function textIn(pieces: string[]): string {
  return pieces.filter((piece) => !piece.startsWith('<')).join('');
}

function gives(name: string, providers: Behaviour['providers'], text: string): Behaviour {
  return {
    name,
    providers,
    script: [REPLY],
    async check({ agent, expect }) {
      const pieces = await read(agent.stream('hi'));
      expect([textIn(pieces), pieces.includes('<reset>'), pieces.at(-1)]).toEqual([text, false, '<result>']);
      expect(transcript(agent.messages)).toEqual(['user: hi', `assistant: ${text}`]);
    },
  };
}

function fails(name: string, providers: Behaviour['providers'], code: string): Behaviour {
  return {
    name,
    providers,
    script: [REPLY, REPLY],
    async check({ agent, newAgent, expect }) {
      const pieces = await read(agent.stream('hi'));
      expect([textIn(pieces), pieces.at(-1)]).toEqual(['', '<threw>']);
      expect(transcript(agent.messages)).toEqual(['user: hi']);
      await expect(newAgent().invoke('hi')).rejects.toMatchObject({ code, event: 'ModelText' });
    },
  };
}

function holding(hold: number): Behaviour['providers'] {
  return () => [
    guard('a', ModelTextEvent, (event) => {
      event.hold = hold;
    }),
  ];
}

export const modelText: Behaviour[] = [
  gives(
    'a stream callback gets whole sentences, so a split word does not pass it',
    () => [replacing('a', 'secret', '…')],
    'Hello there. The … is out. Bye',
  ),
  gives(
    'what a stream callback holds comes again at the front of its next piece',
    () => [
      callback(
        'a',
        ModelTextEvent,
        (event) => {
          event.text = event.text.replaceAll('secret', '…');
          event.hold = 'secre'.length;
        },
        ANY,
      ),
    ],
    'Hello there. The … is out. Bye',
  ),
  gives(
    'stream callbacks run in the order of an After event, and guards judge what they leave',
    () => [
      replacing('a', 'plan', 'word', { priority: -1 }),
      replacing('b', 'secret', 'plan', { priority: 1 }),
      refusing('secret', { priority: 2 }),
    ],
    'Hello there. The word is out. Bye',
  ),
  gives(
    'shadow hooks on the stream change and stop nothing',
    () => [replacing('a', 'secret', '…', { shadow: true }), refusing('Hello', { shadow: true })],
    WHOLE,
  ),
  gives(
    'text passes a stream hook that fails open',
    () => [callback('a', ModelTextEvent, fail, { onFailure: 'continue' })],
    WHOLE,
  ),
  fails('no text passes a stream callback that throws', () => [callback('a', ModelTextEvent, fail)], 'threw'),
  fails('a negative hold is the failure of its hook', holding(-1), 'invalid'),
  fails('a hold past the limit is the failure of its hook', holding(1_000_001), 'invalid'),
  fails(
    'a stream callback that returns its rewrite fails',
    () => [callback('a', ModelTextEvent, ({ text }) => text.replace('secret', '…'))],
    'invalid',
  ),
  {
    name: 'a stream guard cancels the reply, and nothing of it is stored or observed',
    providers: ({ note }) => [
      refusing('secret'),
      observer('audit', AfterModelCallEvent, (event) => note({ ...event })),
    ],
    script: [REPLY, REPLY],
    options: NO_BUILT_INS,
    async check({ agent, newAgent, seen, expect }) {
      expect(textIn(await read(agent.stream('hi')))).not.toContain('sec');
      expect(transcript(agent.messages)).toEqual(['user: hi']);
      const decisions = [{ service: 'scan', outcome: 'cancelled', reason: 'Not that' }];
      await expect.poll(() => seen).toMatchObject([{ outcome: 'cancelled', cancel: 'Not that', decisions }]);
      expect(JSON.stringify(seen)).not.toContain('Hello');
      const cancelled = { stopReason: 'cancelled', text: 'Not that', cancelledBy: { service: 'scan', hook: 'hook' } };
      expect(await newAgent().invoke('hi')).toMatchObject(cancelled);
    },
  },
  {
    name: 'no callback lifts the cancel of a stream hook, and the calls in that reply never run',
    providers: () => [
      callback('a', ModelTextEvent, cancelWith('No')),
      callback('b', AfterModelCallEvent, (event) => {
        Object.assign(event, { cancel: false, retry: true });
        event.stopResponse = { message: assistant('other'), stopReason: 'end_turn' };
      }),
    ],
    script: [{ ...calls('echo'), text: 'One moment.' }],
    async check({ agent, ran, expect }) {
      expect(await agent.invoke('hi')).toMatchObject({ stopReason: 'cancelled', text: 'No' });
      expect(ran).toEqual([]);
    },
  },
  {
    name: 'with nobody streaming, ModelText fires once for a reply with text, and shares the notes of its step',
    providers: ({ note }) => [
      service('a', (registry) => {
        registry.addCallback(BeforeModelCallEvent, (event) => void (event.notes.before = true));
        registry.addCallback(ModelTextEvent, async (event) => {
          await note([event.text, event.final, event.preceding, event.notes]);
          event.text = event.text.toUpperCase();
          event.notes.text = true;
        });
        registry.addCallback(AfterModelCallEvent, ({ stopResponse, notes }) =>
          note([stopResponse && textOf(stopResponse.message), notes]),
        );
      }),
    ],
    script: [calls('echo'), REPLY],
    async check({ agent, seen, expect }) {
      expect((await agent.invoke('hi')).text).toBe(WHOLE.toUpperCase());
      expect(seen).toEqual([
        ['', { before: true }],
        [WHOLE, true, '', { before: true }],
        [WHOLE.toUpperCase(), { before: true, text: true }],
      ]);
    },
  },
  {
    name: 'text that an AfterModelCall callback writes passes the guards of the stream',
    providers: () => [
      refusing('secret'),
      callback('fallback', AfterModelCallEvent, (event) => {
        event.stopResponse = { message: assistant('A secret.'), stopReason: 'end_turn' };
      }),
    ],
    script: ['Nothing to see.', new Error('down')],
    async check({ agent, expect }) {
      expect(await read(agent.stream('hi'))).toEqual(['<result>']);
      expect(await agent.invoke('again')).toMatchObject({ stopReason: 'cancelled', text: 'Not that' });
      expect(transcript(agent.messages)).toEqual(['user: hi', 'user: again']);
    },
  },
  {
    name: 'all the pieces of a reply make one decision for each hook',
    providers: ({ note }) => [
      replacing('a', 'Hello', 'Hi', ANY),
      refusing('never', ANY),
      observer('audit', AfterModelCallEvent, ({ decisions }) => note(decisions)),
    ],
    script: [REPLY],
    options: NO_BUILT_INS,
    async check({ agent, seen, expect }) {
      await read(agent.stream('hi'));
      const decisions = [
        { service: 'a', outcome: 'changed', changed: ['text'] },
        { service: 'scan', outcome: 'ok', changed: [] },
      ];
      await expect.poll(() => seen).toMatchObject([decisions]);
    },
  },
];
