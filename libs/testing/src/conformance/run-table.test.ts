import { Agent } from 'hookbus/agent';
import { expect, test } from 'vitest';
import { testConformance } from './run-table.js';

const EVERYTHING = { streaming: true, resuming: true, aborting: true, toolSchemas: true };
const newAgent = (options) => new Agent(options);

/** Runs the one row whose name holds this text, and resolves with `passed` or the reason for which it was skipped. */
async function runRow(text, host) {
  const rows = [];
  const framework = {
    describe: (_name, declare) => declare(),
    test: (name, run) => name.includes(text) && rows.push(run),
  };
  testConformance(framework, host);
  let outcome = 'passed';
  await rows[0]({ expect, skip: (note) => (outcome = note), onTestFinished() {} });
  return outcome;
}

test.for([
  ['streaming', 'held text is dropped when its hook fails'],
  ['resuming', 'an interrupt pauses the whole batch'],
  ['aborting', 'each step is closed after an abort during a tool'],
  ['toolSchemas', 'a guard asks about a default that the model left out'],
  ['model', "a guard's cancel stops BeforeModelCall"],
  ['model', 'a veto stops one call of a batch'],
  ['approvers', 'partial answers are kept'],
])('a row that uses %s is skipped only for a host that lacks it', async ([feature, row]) => {
  expect(await runRow(row, { newAgent, supports: EVERYTHING })).toBe('passed');
  expect(await runRow(row, { newAgent, supports: { ...EVERYTHING, [feature]: false } })).toContain(feature);
});

test('a host with no model still runs the rows about one tool call', async () => {
  const host = { newAgent, supports: { ...EVERYTHING, model: false } };
  expect(await runRow("a guard's cancel stops BeforeToolCall", host)).toBe('passed');
});

test('a host that leaves its hooks out fails', async () => {
  const careless = { supports: EVERYTHING, newAgent: (options) => new Agent({ ...options, hooks: [] }) };
  await expect(runRow('held text is released as the hooks left it', careless)).rejects.toThrow('to deeply equal');
});

test('a feature that is not stated, and a shortfall of no row, are errors', async () => {
  await expect(runRow('', { newAgent, supports: { streaming: true } })).rejects.toThrow('resuming');
  await expect(runRow('', { newAgent, supports: EVERYTHING, unmet: { typo: {} } })).rejects.toThrow('"typo"');
});
