import { setImmediate as nextTurn } from 'node:timers/promises';
import { runInThisContext } from 'node:vm';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Halt } from '../halt.js';
import { LocalHook } from './local-hook.js';
import { DEFAULT_SETTINGS } from './spec.js';

const toolUse = { toolUseId: '1', name: 'erase', input: { path: 'a', force: false, action: 'block' } };
const context = { agent: 'a', sessionId: 's', invocationId: 'i', attributes: {} };
const call = { id: 'e', stepId: 's', context, fields: { toolUse, notes: {} }, answers: { ok: true } };

/** From source text, as the forms of an arrow function are told apart by theirs. */
function hook(kind, source, event = 'BeforeToolCall') {
  const run = typeof source === 'string' ? runInThisContext(source) : source;
  return new LocalHook({ ...DEFAULT_SETTINGS, service: 'policy', name: 'hook', kind, event }, run);
}

const INVALID = { failure: { code: 'invalid', detail: expect.stringMatching(/returned.*set event\.cancel/) } };

const VERDICTS = [
  '() => false',
  '() => true',
  'async () => false',
  '() => "block"',
  '() => "Not allowed"',
  '() => ({ blocked: true })',
  '() => ({ permissionDecision: "deny" })',
  '() => ({ action: "deny" })',
  '() => new Error("No")',
  '(e) => e.toolUse.input.force',
  '(e) => e.toolUse.input.action',
  '(e) => e.toolUse.input.path == "b"',
  '(e) => e.toolUse.input.path >= "b"',
  '(e) => e.interrupt({ name: "ok" })',
  '(e) => { if (e.toolUse.name === "erase") return false; e.cancel = "No"; }',
  '(e) => e.toolUse.name === "erase" ? false : e.shadow && (e.cancel = "No")',
  '(e) => e.toolUse.name === "erase" || e.shadow && (e.cancel = "No")',
  '(e) => e.shadow && (e.cancel = "No") && true',
  '(e) => e.toolUse.name === "&& (e.cancel = 1)"',
  '(e) => (globalThis.seen = 1, false)',
  '(e) => (globalThis.seen = 1) > 2',
  '(e) => Boolean(globalThis.seen = 0)',
];

test.for(VERDICTS)('%s fails as a guard, and as a callback on a Before event', async (source) => {
  expect(await hook('guard', source).run(call, new Halt())).toEqual(INVALID);
  expect(await hook('callback', source).run(call, new Halt())).toEqual(INVALID);
});

test.for(['() => 0', '() => 403', '() => ""', '() => ["bad"]', '() => ({ ok: false })', '(function* () {})'])(
  '%s fails as a guard',
  async (source) => expect(await hook('guard', source).run(call, new Halt())).toEqual(INVALID),
);

test.for([
  ['(e) => (e.cancel = "No")', { cancel: 'No' }],
  ['(e) => { e.cancel = "No"; return false; }', { cancel: 'No' }],
  ['(e) => { return (e.cancel = e.shadow); }', { cancel: false }],
  ['(e) => Object.assign(e, { cancel: false })', { cancel: false }],
  ['(e) => e.toolUse.name === "erase" && (e.cancel = "No")', { cancel: 'No' }],
  ['(e) => e.toolUse.name === "other" && (e.cancel = "No")', {}],
  ['async e=>/drop(s)?:\\(/i.test(e.toolUse.input.path)&&(e.cancel=`No: ${e.toolUse.name}, sorry (really)`)', {}],
  ['(e) =>\n  // Only that one\n  e.toolUse.input.list?.[0] === 1 &&\n  (e.cancel = e.shadow ? "a" : "b")', {}],
  ['(e) => e.toolUse.name === "erase" || (e.cancel = "No")', {}],
  ['(e) => (globalThis.seen = e.toolUse.name)', {}],
  ['() => null', {}],
])('%s works as a guard and as a callback', async ([source, changes]) => {
  expect(await hook('guard', source).run(call, new Halt())).toEqual({ changes });
  expect(await hook('callback', source).run(call, new Halt())).toEqual({ changes });
});

test.for([
  '(e) => (e.toolUse.input.force = false)',
  '(e) => e.toolUse.input["path"] = e.toolUse.input.path.replace(/secret/, "")',
  '(e) => delete e.toolUse.input.missing',
  '(e) => Object.assign(e.toolUse.input, { path: "a" })',
  '(e) => [].push(e.id)',
  '(e) => new Map().set(e.id, 1)',
])('%s, which changes nothing, works as a callback', async (source) => {
  expect(await hook('callback', source).run(call, new Halt())).toEqual({ changes: {} });
});

test('a callback that writes a note, or runs on an After event, fails only for a plain verdict', async () => {
  const run = (source, event?) => hook('callback', source, event).run(call, new Halt());
  expect(await run('(e) => { e.notes.seen = 1; return "block"; }')).toEqual(INVALID);
  expect(await run('(e) => { e.notes.seen = 1; return false; }')).toEqual(INVALID);
  expect(await run('(e) => { e.notes.seen = 1; return "done"; }')).toEqual({ changes: { notes: { seen: 1 } } });
  expect(await run('() => "deny"', 'AfterToolCall')).toEqual(INVALID);
  expect(await run('() => false', 'AfterToolCall')).toEqual({ changes: {} });
});

test('a no that the hook does not read again refuses the call', async () => {
  const answered = { ...call, answers: { ok: 'no' } };
  expect(await hook('guard', '() => {}').run(answered, new Halt())).toEqual({
    changes: { cancel: expect.any(String) },
  });
  const reading = hook('guard', '(e) => void e.interrupt({ name: "ok" })');
  expect(await reading.run(answered, new Halt())).toEqual({ changes: {} });
});

test('a late write fails the calls that are under way too, and warns once', async () => {
  const warning = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warning.mockRestore());
  const events = [];
  const late = hook('guard', async (event) => {
    if (events.push(event) > 1) await nextTurn();
  });
  expect(await late.run(call, new Halt())).toEqual({ changes: {} });
  const underWay = late.run(call, new Halt());
  events[0].cancel = 'No';
  events[0].cancel = 'No';
  expect(await underWay).toMatchObject({ failure: { code: 'invalid', detail: expect.stringContaining('await') } });
  expect(warning).toHaveBeenCalledOnce();
});

test('a hook that was told to stop may write afterwards', async () => {
  const events = [];
  const slow = hook('guard', (event) => void events.push(event));
  const halt = new Halt();
  await slow.run(call, halt);
  halt.halt(new Error('aborted'));
  events[0].cancel = 'No';
  expect(await slow.run(call, new Halt())).toEqual({ changes: {} });
});

test.for(['cancel_reason', 'cancelReason', 'cancelMessage', 'cancellationReason', 'isBlocked', 'denyReason', 'reason'])(
  'reading %s fails, and names cancel and notes',
  async (field) => {
    for (const event of ['BeforeToolCall', 'AfterToolCall', 'AfterInvocation']) {
      expect(await hook('callback', (seen) => seen[field], event).run(call, new Halt())).toEqual({
        failure: { code: 'invalid', detail: expect.stringMatching(`no field "${field}".* cancel.* notes`) },
      });
    }
  },
);

test.for(['args', 'arguments', 'parameters'])('reading toolUse.%s fails, and names input', async (field) => {
  expect(await hook('guard', (event) => void String(event.toolUse[field]?.path)).run(call, new Halt())).toMatchObject({
    failure: { detail: expect.stringContaining('Use toolUse.input') },
  });
});

test('a callback that reaches into the event too late fails from then on, and one that only reads does not', async () => {
  const warning = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warning.mockRestore());
  const late = (use) => hook('callback', (event) => void setImmediate(() => use(event)));
  const hooks = [late((event) => (event.toolUse.input.path = 'b')), late((event) => event.toolUse.input.path)];
  for (const each of hooks) await each.run(call, new Halt());
  await nextTurn();
  expect(await Promise.all(hooks.map((each) => each.run(call, new Halt())))).toEqual([
    { failure: { code: 'invalid', detail: expect.stringContaining('edited toolUse after it had returned') } },
    { changes: {} },
  ]);
});

test.for(['() => ({ ok: false })', '() => ({ safe: false, reason: "x" })', '() => ({ isValid: false })'])(
  'a callback that returns %s fails',
  async (source) => {
    expect(await hook('callback', source).run(call, new Halt())).toEqual(INVALID);
  },
);

test('the same rewrite of a message is the same value for a later agent, and another rewrite is not', async () => {
  const messages = ['secret', 'plain'].map((text) => ({ role: 'user', content: [{ text }] }));
  let mask = '[1]';
  const rewrite = async () => {
    const redactor = hook('callback', (event) => void (event.messages[0].content[0].text = mask), 'BeforeModelCall');
    const turn = { id: 'e', stepId: 's', context: { ...context }, fields: { messages } };
    return (await redactor.run(turn, new Halt())).changes.messages;
  };
  const [first, second] = [await rewrite(), await rewrite()];
  expect(second[0]).toBe(first[0]);
  expect(second[1]).toBe(messages[1]);
  mask = '[2]';
  expect([first, await rewrite(), messages].map(([{ content }]) => content[0].text)).toEqual(['[1]', '[2]', 'secret']);
});
