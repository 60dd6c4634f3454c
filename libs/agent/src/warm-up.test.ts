import { setTimeout } from 'node:timers/promises';
import { BeforeInvocationEvent } from 'hookbus';
import { ScriptedModel } from 'hookbus/models';
import { expect, test, vi } from 'vitest';
import { Agent } from './agent.js';

function setUp(warmUp) {
  const guard = vi.fn();
  const provider = {
    name: 'slow',
    warmUp,
    registerHooks: (registry) => registry.addGuard(BeforeInvocationEvent, guard),
  };
  const invoke = (options?) => new Agent({ model: new ScriptedModel(['ok']), hooks: [provider] }).invoke('Go', options);
  return { guard, invoke };
}

test('a provider warms up once for all its agents, before its first hook', async () => {
  const warmUp = vi.fn(() => setTimeout(20));
  const { guard, invoke } = setUp(warmUp);
  guard.mockImplementation(() => void expect(warmUp).toHaveResolved());
  await Promise.all([invoke(), invoke()]);
  await invoke();
  expect([warmUp.mock.calls.length, guard.mock.calls.length]).toEqual([1, 3]);
});

test('a warm-up that fails stops the invocation, and the next one tries again', async () => {
  const { guard, invoke } = setUp(vi.fn().mockRejectedValueOnce(new Error('no rules')));
  await expect(invoke()).rejects.toThrow('no rules');
  expect(guard).not.toHaveBeenCalled();
  expect((await invoke()).text).toBe('ok');
});

test('an abort ends the wait for a warm-up', async () => {
  const { guard, invoke } = setUp(() => new Promise(() => {}));
  await expect(invoke({ signal: AbortSignal.timeout(20) })).rejects.toThrow(/abort/i);
  expect(guard).not.toHaveBeenCalled();
});
