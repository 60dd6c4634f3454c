import { ALL_EVENTS, BeforeToolCallEvent } from 'hookbus';
import { expect, test } from 'vitest';
import { user } from '../../libs/testing/src/conformance/conversation.js';
import { guard, observer } from '../../libs/testing/src/conformance/providers.js';
import { one, StepsStream } from './client.js';
import { connect, startHost } from './support.js';

const json = JSON.stringify;
const use = (name: string) => ({ toolUse: { toolUseId: name, name, input: {} } });
const CALLING = { role: 'assistant', content: [use('read'), use('drop')] };
const OUTCOME = { content: json([{ text: 'ran' }]) };
const DEEP = `${'['.repeat(20_000)}${']'.repeat(20_000)}`;

const IN_ORDER = [
  ['model', { toolSpecs: json(['read', 'drop'].map((name) => ({ name, description: '', inputSchema: {} }))) }],
  ['output', { kind: one('text', 'Hello') }],
  ['settleModel', { outcome: one('reply', json({ message: CALLING, stopReason: 'tool_use' })) }],
  ['tools', { names: ['read', 'drop'] }],
  ['call', { toolUseId: 'drop' }],
  ['call', { toolUseId: 'read' }],
  ['call', { toolUseId: 'read', report: one('outcome', OUTCOME) }],
  ['endTools', {}],
];

const STRAY = [
  ...IN_ORDER,
  ['begin', {}],
  ['followUp', {}],
  ['parsed', { outcome: one('input', '{}') }],
  ['addMessage', { message: json(CALLING) }],
  ['addMessage', { message: json(CALLING), stopReason: 'tool_use' }],
  ['tools', { names: ['read', 'drop'], finished: ['drop'] }],
  ['tools', { names: ['read', 'drop'], skip: true }],
  ['call', { toolUseId: 'drop', report: one('outcome', OUTCOME) }],
  ['call', { toolUseId: 'drop', report: one('substitute', OUTCOME) }],
  ...['drop', 'read'].map((toolUseId) => ['call', { toolUseId, report: one('revised', json(use('drop').toolUse)) }]),
  ...['', '{', 'null', '7', '{"message":null}', DEEP].flatMap((text) => [
    ['model', { toolSpecs: text }],
    ['settleModel', { outcome: one('reply', text) }],
    ['addMessage', { message: text }],
    ['call', { toolUseId: 'read', report: one('outcome', { content: text }) }],
    ['call', { toolUseId: 'read', report: one('revised', text) }],
    ['endTools', { results: text }],
  ]),
];

test('no order of requests gets a refused call to run, or leaves a step open', async () => {
  const open = new Map<string, string>();
  const hooks = [
    guard('policy', BeforeToolCallEvent, (event) => void (event.cancel = event.toolUse.name === 'drop')),
    observer('steps', ALL_EVENTS, ({ type, stepId }) => {
      if (type.startsWith('Before')) open.set(stepId, type);
      if (type.startsWith('After')) open.delete(stepId);
    }),
  ];
  const client = connect((await startHost({ hooks })).address);
  const allowed = new Set<string>();
  let seed = 1;
  const below = (limit: number) => (seed = (seed * 48_271) % 2_147_483_647) % limit;

  for (let round = 0; round < 300; round++) {
    const requests: any[] = [...IN_ORDER];
    for (let strays = 1 + below(3); strays > 0; strays--) {
      requests.splice(below(requests.length + 1), below(2), STRAY[below(STRAY.length)]);
    }
    const stream = new StepsStream(client);
    stream.onResponse = ({ kind }) => kind?.$case === 'run' && allowed.add(kind.value.name);
    const closed = new Promise((resolve) => stream.call.on('status', resolve));
    await stream.ask('begin', { input: [json(user('hi'))] });
    for (const [step, fields] of requests) {
      if (step === 'output' || step === 'parsed' || below(12) === 0) stream.tell(step, fields);
      else await Promise.race([closed, stream.ask(step, fields).catch(() => {})]);
    }
    const ending = below(4);
    if (ending === 0) stream.call.cancel();
    else if (ending === 1) stream.call.end();
    else stream.tell('end', { reason: ending === 2 ? one('pause', true) : undefined });
    await closed;
    await expect.poll(() => [...open.values()], { interval: 2, message: `round ${round}` }).toEqual([]);
  }
  expect([...allowed]).toEqual(['read']);
}, 60_000);
