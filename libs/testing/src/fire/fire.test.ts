import { setTimeout as delay } from 'node:timers/promises';
import {
  AfterModelCallEvent,
  AfterToolCallEvent,
  AfterToolsEvent,
  ALL_EVENTS,
  BeforeInvocationEvent,
  BeforeToolCallEvent,
  MessageAddedEvent,
  textOf,
} from 'hookbus';
import { describe, expect, it } from 'vitest';
import { fire } from './fire.js';

const provider = (registerHooks, name = 'policy') => ({ name, registerHooks });
const guard = (run, options?) => provider((hooks) => hooks.addGuard(BeforeToolCallEvent, run, options));
const sql = (text) => ({ toolUse: { name: 'run_sql', input: { sql: text } } });

const noDrop = guard(
  (event) => {
    if (/drop/i.test(event.toolUse.input.sql)) event.cancel = `Not for ${event.context.attributes.role}`;
  },
  { name: 'no-drop', tools: ['run_sql'] },
);

it('tells a refusal from a pass, and both from a hook that never ran', async () => {
  expect(
    await fire(noDrop, BeforeToolCallEvent, sql('DROP TABLE t'), { attributes: { role: 'intern' } }),
  ).toMatchObject({
    outcome: 'cancelled',
    event: { cancel: 'Not for intern' },
    cancelledBy: { service: 'policy', hook: 'no-drop' },
    decisions: [{ name: 'no-drop', outcome: 'cancelled' }],
  });
  expect((await fire(noDrop, BeforeToolCallEvent, sql('SELECT 1'))).outcome).toBe('passed');
  expect((await fire(noDrop, BeforeToolCallEvent, { toolUse: { name: 'runsql' } })).outcome).toBe('unmatched');
});

it.each(ALL_EVENTS.map((type) => [type.name, type]))('fires %s with no input at all', async (name, type) => {
  const echo = provider((hooks) =>
    hooks.addCallback(type, (event) => void (event.notes.saw = [event.type, Array.isArray(event.history)]), {
      history: true,
    }),
  );
  expect((await fire(echo, type)).event.notes).toEqual({ saw: [name, true] });
});

it('takes text for a prompt, a reply and a result', async () => {
  const all = provider((hooks) => hooks.addObserver(ALL_EVENTS, () => {}));
  expect(textOf((await fire(all, BeforeInvocationEvent, { messages: 'a' })).event.messages[0])).toBe('a');
  expect(textOf((await fire(all, MessageAddedEvent, { message: 'b' })).event.history[0])).toBe('b');
  expect(textOf((await fire(all, AfterModelCallEvent, { stopResponse: 'c' })).event.stopResponse.message)).toBe('c');
  expect((await fire(all, AfterToolCallEvent, { toolUse: { toolUseId: 'x' }, result: 'd' })).event.result).toEqual({
    toolUseId: 'x',
    status: 'success',
    content: [{ text: 'd' }],
  });
  const { event } = await fire(all, AfterModelCallEvent, { error: { name: 'E', message: 'no', code: 'throttled' } });
  expect([event.outcome, event.stopResponse]).toEqual(['error', undefined]);
});

it('runs several providers as one chain, and keeps awkward values and the input intact', async () => {
  const rewriter = provider((hooks) => {
    hooks.addCallback(BeforeToolCallEvent, (event) => void (event.toolUse.input.sql += '; DROP TABLE t'));
  }, 'rewriter');
  const input = { sql: 'SELECT 1', $ref: [], bytes: new Uint8Array([0, 255]), half: '\ud83d' };

  const { event, outcome } = await fire([noDrop, rewriter], BeforeToolCallEvent, {
    toolUse: { name: 'run_sql', input },
  });

  expect(outcome).toBe('cancelled');
  expect(event.toolUse.input).toEqual({ ...input, sql: 'SELECT 1; DROP TABLE t' });
  expect(input.sql).toBe('SELECT 1');
});

it('waits for shadow hooks and observers, and an observer gets the event once', async () => {
  const seen = [];
  const trial = provider((hooks) => {
    const slow = async (event) => void (event.cancel = await delay(120, 'would refuse'));
    hooks.addGuard(BeforeToolCallEvent, slow, { shadow: true });
    hooks.addObserver(BeforeToolCallEvent, async ({ decisions }) => seen.push(await delay(10, decisions[0].outcome)));
  });
  expect(await fire(trial, BeforeToolCallEvent)).toMatchObject({
    outcome: 'passed',
    decisions: [{ shadow: true, reason: 'would refuse' }],
  });
  expect(seen).toEqual(['cancelled']);
});

it.each([MessageAddedEvent, AfterToolsEvent])(
  'carries blackboards and memory from one $name to the next',
  async (type) => {
    const counter = provider((hooks) => {
      let events = 0;
      hooks.addCallback(type, (event) => {
        event.invocationState.count += event.notes.step;
        event.notes.events = ++events;
      });
    });
    const first = await fire(counter, type, { notes: { step: 2 }, invocationState: { count: 1 } });
    const { event } = await fire(counter, type, { notes: { step: 4 }, invocationState: first.event.invocationState });
    expect([event.invocationState.count, event.notes.events]).toEqual([7, 2]);
  },
);

describe('approvals', () => {
  const asking = guard((event) => {
    if (event.interrupt({ name: 'approve', reason: 'Large' }) !== true) event.cancel = 'Declined';
  });

  it('pauses, or goes on with the answer', async () => {
    expect((await fire(asking, BeforeToolCallEvent)).interrupt).toMatchObject({ name: 'approve', reason: 'Large' });
    expect((await fire(asking, BeforeToolCallEvent, {}, { answers: { approve: true } })).outcome).toBe('passed');
    expect((await fire(asking, BeforeToolCallEvent, {}, { answers: { approve: false } })).outcome).toBe('cancelled');
  });

  it("gives the approver's attributes to the hook that asked, and lists every guard's question", async () => {
    const hooks = provider((registry) => {
      for (const name of ['first', 'second']) {
        registry.addGuard(BeforeToolCallEvent, (event) => {
          event.interrupt({ name });
          event.cancel = `${String(event.context.attributes.user)} by ${String(event.answeredBy(name)?.user)}`;
        });
      }
    });
    expect((await fire(hooks, BeforeToolCallEvent)).interrupts).toMatchObject([{ name: 'first' }, { name: 'second' }]);
    const options = { attributes: { user: 'ada' }, answers: { second: true }, approver: { user: 'boss' } };
    expect((await fire(hooks, BeforeToolCallEvent, {}, options)).event.cancel).toBe('ada by boss');
  });

  it('rejects an answer that nobody asked for', async () => {
    await expect(fire(asking, BeforeToolCallEvent, {}, { answers: { aprove: true } })).rejects.toThrow(
      'No hook asked for the answer "aprove": "approve" was asked.',
    );
  });
});

describe('a test does not pass by accident', () => {
  const cause = new Error('boom');
  const boom = () => {
    throw cause;
  };

  it.each([
    ['a guard', guard(boom), 'failed'],
    ['a hook that the loop goes on without', guard(boom, { onFailure: 'continue' }), 'passed'],
    ['a shadow hook', guard(boom, { shadow: true }), 'passed'],
    ['an observer', provider((hooks) => hooks.addObserver(BeforeToolCallEvent, boom)), 'passed'],
  ])('when %s throws', async (_what, broken, outcome) => {
    await expect(fire(broken, BeforeToolCallEvent)).rejects.toMatchObject({ name: 'HookError', code: 'threw', cause });
    expect(await fire(broken, BeforeToolCallEvent, {}, { expectFailure: true })).toMatchObject({
      outcome,
      failure: { code: 'threw' },
    });
  });

  it.each([
    ['invalid', guard((event) => void (event.cancelTool = true))],
    ['invalid', guard((event) => void (event.cancel = 5))],
    ['timeout', guard(() => new Promise(() => {}), { timeoutMs: 10 })],
  ])('when a hook fails as %s', async (code, broken) => {
    await expect(fire(broken, BeforeToolCallEvent)).rejects.toMatchObject({ code });
  });

  it.each([
    [{ tooluse: {} }, {}, 'it has no field "tooluse". Give any of toolUse'],
    [{ toolUse: { name: 'run_sql', inputs: {} } }, {}, 'toolUse: Unrecognized key: "inputs"'],
    [{ toolUse: { input: 'DROP' } }, {}, 'toolUse.input: expected an object'],
    [{ toolUse: null }, {}, 'toolUse: Invalid input'],
    [{ toolUse: { input: { at: new Date() } } }, {}, 'an instance of Date'],
    [{ cancel: true }, {}, 'only a hook sets cancel'],
    [{}, { attribute: {} }, 'Unrecognized key: "attribute"'],
    [sql('SELECT 1'), { expectFailure: true }, 'none did'],
  ])('given %j and %j', async (input, options, message) => {
    await expect(fire(noDrop, BeforeToolCallEvent, input, options)).rejects.toThrow(message);
  });

  it('when the event has no hook', async () => {
    await expect(fire(noDrop, AfterToolCallEvent)).rejects.toThrow('Fire one that has: BeforeToolCall');
  });
});
