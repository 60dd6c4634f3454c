import { expect, test } from 'vitest';
import { check } from './check.js';

const said = (role, ...content) => ({ role, content });
const step = (kind, name, more = {}) =>
  ['Before', 'After'].map((side) => ({ kind, event: side + name, eventId: side + name, stepId: name, ...more }));

/** One invocation as it should be: a risky call that passes and runs, and a forbidden one that is refused. */
function soundRun() {
  const transcript = [
    said('user', { text: '{"id":"a"}' }),
    said('assistant', { toolUse: { toolUseId: 'a-0' } }, { toolUse: { toolUseId: 'a-1' } }),
    said('user', { toolResult: { toolUseId: 'a-0' } }, { toolResult: { toolUseId: 'a-1' } }),
    said('assistant', { text: 'Done with a' }),
  ];
  const deeds = [
    { kind: 'judged', call: 'a-0', input: 'risky', refused: false },
    { kind: 'judged', call: 'a-1', input: 'forbidden', refused: true },
    { kind: 'ran', call: 'a-0', input: 'risky' },
    ...['Invocation', 'ToolCall'].flatMap((name) => [...step('fired', name), ...step('served', name)]),
    { kind: 'observed', eventId: 'AfterToolCall' },
    { kind: 'observed', eventId: 'AfterInvocation' },
  ];
  const receipt = {
    order: 'a',
    calls: ['risky', 'forbidden'],
    sessionId: 'talk',
    agent: 'agent-1',
    startedAt: 10,
    endedAt: 20,
    results: ['a-0', 'a-1'],
  };
  const run: any = {
    receipts: [receipt],
    entries: deeds.map((deed, at) => ({ ...deed, order: 'a', at })),
    conversations: new Map([['talk', { transcript, history: [...transcript] }]]),
    killed: new Set(),
    crashed: [],
    strictPeriods: [],
    wipedPeriods: [],
    stalls: [],
    transcript,
    find: (kind, eventId) => run.entries.find((entry) => entry.kind === kind && entry.eventId === eventId),
    add: (entry) => run.entries.push({ order: 'a', at: 15, ...entry }),
    drop: (kind, eventId) => run.entries.splice(run.entries.indexOf(run.find(kind, eventId)), 1),
    /** The invocation fails, and the next one of its conversation works. */
    fail(code = 'unavailable') {
      Object.assign(receipt, { failure: { code } });
      run.receipts.push({ ...receipt, order: 'b', calls: [], results: [], failure: undefined });
      transcript.push(said('user', { text: '{"id":"b"}' }), said('assistant', { text: 'Done with b' }));
    },
    killAgent: () => (run.fail(), run.killed.add('agent-1')),
  };
  return run;
}

function rulesBrokenBy(plant) {
  const run = soundRun();
  plant(run);
  return check(run).map(({ rule }) => rule);
}

const PLANTED = {
  'refused call ran': {
    'a vetoed call runs': (run) => run.add({ kind: 'ran', call: 'a-1', input: 'forbidden' }),
    'one of two verdicts is a veto': (run) => run.add({ kind: 'judged', call: 'a-0', input: 'risky', refused: true }),
    "a new version's guard is skipped": (run) => run.strictPeriods.push({ from: 0, to: 30 }),
  },
  'unjudged call ran': {
    'no guard is asked': (run) => run.drop('judged'),
    'the input changes after its verdict': (run) => (run.find('ran').input = 'another'),
    'the verdict comes too late': (run) => (run.find('judged').at = 99),
  },
  'tool ran twice': {
    'a call is repeated': (run) => run.add(run.find('ran')),
  },
  'unpaired Before': {
    'the agent skips an After': (run) => run.drop('fired', 'AfterToolCall'),
    'the agent repeats an After': (run) => run.add(run.find('fired', 'AfterToolCall')),
    'no worker gets an After': (run) => run.drop('served', 'AfterToolCall'),
    'a failed invocation never tries an After': (run) => (run.fail(), run.drop('served', 'AfterToolCall')),
    'a worker gets two different Afters': (run) => run.add({ ...run.find('served', 'AfterToolCall'), eventId: 'x' }),
    'nobody concludes for a killed agent': (run) => (run.killAgent(), run.drop('served', 'AfterInvocation')),
  },
  'message lost': {
    'an answer is missing': (run) => run.transcript.pop(),
    'an answer is stored twice': (run) => run.transcript.push(run.transcript[3]),
    'messages change places': (run) => run.transcript.splice(1, 0, run.transcript.pop()),
    'results that came before a failure are missing': (run) => (run.fail(), run.transcript.splice(1, 2)),
    'a conversation is gone': (run) => run.conversations.clear(),
  },
  'observation lost': {
    'an event never arrives': (run) => run.drop('observed', 'AfterToolCall'),
  },
  'invalid conversation': {
    'a call has no result': (run) => run.transcript.push(said('assistant', { toolUse: { toolUseId: 'x' } })),
    'a result has no call': (run) => run.conversations.get('talk').history.splice(0, 2),
    'it never works again': (run) => (run.receipts[0].failure = { code: 'busy' }),
  },
  hung: {
    'an invocation outlasts its deadline': (run) => run.fail('hung'),
    'the system never recovers': (run) => run.stalls.push('Waited in vain.'),
  },
  crashed: {
    'a process exits by itself': (run) => run.crashed.push('policy-1'),
  },
};

for (const [rule, faults] of Object.entries(PLANTED)) {
  test.for(Object.entries(faults))(`finds "${rule}" when %s`, ([, plant]) => {
    expect(rulesBrokenBy(plant)).toEqual([rule]);
  });
}

test.for(
  Object.entries({
    'a sound run': () => {},
    'an event that a failover repeats': (run) => run.add(run.find('served', 'AfterToolCall')),
    'an After that failed, and failed its invocation': (run) => {
      run.fail();
      run.find('served', 'AfterToolCall').kind = 'undelivered';
    },
    "a killed agent's open steps": (run) => {
      run.killAgent();
      for (const kind of ['fired', 'served']) run.drop(kind, 'AfterToolCall');
      run.drop('fired', 'AfterInvocation');
      run.find('served', 'AfterInvocation').agentLost = true;
    },
    'what a wipe took': (run) => {
      run.wipedPeriods.push({ from: 0, to: 15 });
      run.conversations.clear();
      run.drop('observed', 'AfterToolCall');
    },
  }),
)('lets pass %s', ([, arrange]) => {
  expect(rulesBrokenBy(arrange)).toEqual([]);
});
