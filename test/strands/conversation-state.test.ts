import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as strands from '@strands-agents/sdk';
import { AfterInvocationEvent, BeforeInvocationEvent } from 'hookbus';
import { ScriptedModel } from 'hookbus/models';
import { expect, onTestFinished, test } from 'vitest';
import { callback } from '../../libs/testing/src/conformance/providers.js';
import { newStrandsAgent } from '../behaviours/hosts/strands-agent.js';

const AWKWARD = { key: Uint8Array.of(0, 255), $ref: '\ud83d' };

/** Each call of the result makes a new agent that stores its session in the same folder. */
function storedAgents(hooks, saveLatestOn) {
  const folder = mkdtempSync(join(tmpdir(), 'hookbus-strands-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return (sessionId, script: unknown[] = ['done']) => {
    const storage = { snapshot: new strands.FileStorage(folder) };
    const sessionManager = new strands.SessionManager({ sessionId, storage, saveLatestOn });
    return newStrandsAgent({ model: new ScriptedModel(script), hooks }, { sessionManager });
  };
}

test.for([
  ['invocation', BeforeInvocationEvent],
  ['invocation', AfterInvocationEvent],
  ['message', BeforeInvocationEvent],
  ['message', AfterInvocationEvent],
])("conversationState lasts in Strands' session, saved at each %s", async ([saveLatestOn, type]) => {
  const found = [];
  const count = ({ conversationState: state }) => {
    found.push(structuredClone(state.counter));
    state.counter = { ...AWKWARD, turns: (state.counter?.turns ?? 0) + 1 };
  };
  const newAgent = storedAgents([callback('counter', type, count, { history: true })], saveLatestOn);

  await newAgent('first').invoke('hi');
  await expect(newAgent('first', [new Error('down')]).invoke('hi')).rejects.toThrow('down');
  await newAgent('first').invoke('hi');
  await newAgent('second').invoke('hi');

  expect(found).toEqual([undefined, { ...AWKWARD, turns: 1 }, { ...AWKWARD, turns: 2 }, undefined]);
});
