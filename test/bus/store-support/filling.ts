import { MessageAddedEvent } from 'hookbus';
import { RateLimit } from 'hookbus/guards';
import { act, chatAgent, guard, provider, refusing } from '../support/agents.js';
import { say } from '../support/sessions.js';

export const MIB = 2 ** 20;

export const serverOf = (bytes: number) => `jetstream { max_file_store: ${bytes} }`;
export const accountOf = (limits: string) =>
  `accounts { A { jetstream { ${limits}, max_mem: 0 }, users: [{ user: a }] } }\nno_auth_user: a`;

export function observer(name: string, observe: (event) => unknown = () => {}, settings = {}) {
  return provider(name, (registry) => registry.addObserver(MessageAddedEvent, observe, { name: 'log' }), settings);
}

/** Repeats a write with ever smaller texts, until even the smallest is refused. Resolves with that refusal. */
export async function fill(write: (text: string, index: number) => Promise<unknown>) {
  let refusal;
  let index = 0;
  for (const size of [400_000, 20_000, 100]) {
    refusal = undefined;
    while (!refusal) await write('x'.repeat(size), index++).catch((error) => (refusal = error));
  }
  return refusal;
}

export const fillConversations = (bus) => fill((text, index) => say(bus, `bulk-${index}`, text));
export const fillQueues = (bus) => fill((text) => chatAgent({ bus }).invoke(text));

/** Takes a guard through its life, and checks with each step that the next invocation follows. */
export async function operate(rig, expect) {
  await rig.serve(refusing('policy', { version: '1' }));
  const [bus, operator] = [await rig.bus({ allow: ['policy'] }), await rig.operator()];
  expect(await act(bus)).toBe('policy says no');
  await operator.order('disabled', { service: 'policy', by: 'ops' });
  expect(await act(bus)).toBe('ran');
  await operator.order('enabled', { service: 'policy', by: 'ops' });
  expect(await act(bus)).toBe('policy says no');
  await rig.serve(guard('policy', (event) => (event.cancel = 'two says no'), { version: '2' }));
  expect(await act(bus)).toBe('two says no');
  await operator.promote('policy', { release: '1', by: 'ops' });
  expect(await act(bus)).toBe('policy says no');
  await operator.remove('policy');
  expect(await act(bus)).toBe('ran');

  await rig.serve(observer('late-audit'));
  const limit = new RateLimit({ name: 'late-limit', by: 'tenant', limit: 5, per: 'hour', nats: rig.options });
  await rig.serve(limit);
  await limit.close();
  expect((await operator.services()).map(({ name }) => name)).toEqual(
    expect.arrayContaining(['late-audit', 'late-limit']),
  );
}
