import { AfterModelCallEvent, BeforeToolCallEvent, textOf } from 'hookbus';
import type { Behaviour } from '../behaviour.js';
import { assistant, read } from '../conversation.js';
import { callback, cancelWith, fail, guard } from '../providers.js';

const SPLIT_SECRET = { chunks: ['sec', 'ret'] };
const LIVE = { holdStream: false };

function rewrite(event: AfterModelCallEvent): void {
  event.stopResponse = { message: assistant('redacted'), stopReason: 'end_turn' };
}

function retryOnce(event: AfterModelCallEvent): void {
  event.retry = event.attempt === 1;
}

function streams(name: string, providers: Behaviour['providers'], pieces: string[]): Behaviour {
  return {
    name,
    providers,
    script: [SPLIT_SECRET, { chunks: ['sec', 'ond'] }],
    async check({ agent, expect }) {
      expect(await read(agent.stream('hi'))).toEqual(pieces);
    },
  };
}

export const streaming: Behaviour[] = [
  streams(
    'the caller sees neither half of a secret that is split over two chunks',
    () => [
      callback('live', AfterModelCallEvent, () => {}, LIVE),
      guard('scan', AfterModelCallEvent, (event) => {
        event.cancel = textOf(event.stopResponse?.message ?? assistant('')).includes('secret');
      }),
    ],
    ['<result>'],
  ),
  streams('held text is released as the hooks left it', () => [callback('a', AfterModelCallEvent, rewrite)], [
    'redacted',
    '<result>',
  ]),
  streams('held text is dropped when its hook fails', () => [guard('a', AfterModelCallEvent, fail)], ['<threw>']),
  streams('a retry of held text needs no reset', () => [callback('a', AfterModelCallEvent, retryOnce)], [
    'second',
    '<result>',
  ]),
  streams('text flows when no hook holds it', () => [guard('a', AfterModelCallEvent, () => {}, LIVE)], [
    'sec',
    'ret',
    '<result>',
  ]),
  streams(
    'hooks that are shadowed or for other agents hold nothing back',
    () => [
      guard('a', AfterModelCallEvent, cancelWith(true), { shadow: true }),
      guard('b', AfterModelCallEvent, cancelWith(true), { agents: ['billing'] }),
    ],
    ['sec', 'ret', '<result>'],
  ),
  streams('a retry resets text that has flowed', () => [callback('a', AfterModelCallEvent, retryOnce, LIVE)], [
    'sec',
    'ret',
    '<reset>',
    'sec',
    'ond',
    '<result>',
  ]),
  streams('a rewrite resets text that has flowed', () => [callback('a', AfterModelCallEvent, rewrite, LIVE)], [
    'sec',
    'ret',
    '<reset>',
    'redacted',
    '<result>',
  ]),
  streams('a cancel resets text that has flowed', () => [guard('a', AfterModelCallEvent, cancelWith(true), LIVE)], [
    'sec',
    'ret',
    '<reset>',
    '<result>',
  ]),
  {
    name: 'the stream shows a call as the hooks left it, and who refused it',
    providers: () => [
      callback('redactor', BeforeToolCallEvent, (event) => {
        event.toolUse.input = { key: '…' };
      }),
      guard('policy', BeforeToolCallEvent, cancelWith('No')),
    ],
    script: [{ toolUses: [{ name: 'echo', input: { key: 'secret' } }] }, 'done'],
    async check({ agent, expect }) {
      const events = [];
      for await (const event of agent.stream('hi')) events.push(event);
      expect(events).toMatchObject([
        { type: 'toolUse', toolUse: { input: { key: '…' } } },
        { type: 'toolResult', toolResult: { content: [{ text: 'No' }] }, cancelledBy: { service: 'policy' } },
        { type: 'text', text: 'done' },
        { type: 'result' },
      ]);
    },
  },
];
