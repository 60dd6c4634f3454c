import { expect, test } from 'vitest';
import { answerTo, SECRET, SECRET_PARTS } from '../reply.js';
import { check } from './check.js';

const CALLER = 'caller role=clerk tenant=branch';
const OLD = { name: 'old' };
const NEW = { name: 'new', change: 'new guard' };

const said = (role, ...content) => ({ role, content });
/** What a client gets of a sound reply. */
const reading = (order) => ({ received: '', pieces: answerTo(order).split(/(?=\[|and)/), answer: answerTo(order) });
const step = (kind, name, id = name) =>
  ['Before', 'After'].map((side) => ({ kind, event: side + name, eventId: side + id, stepId: id }));

/**
 * One invocation as it should be: a risky call that passes and runs, and a forbidden one that is refused.
 * It starts at 10, is judged at 12, runs its tool at 14 and ends at 20.
 */
function soundRun() {
  const transcript = [
    said('user', { text: '{"id":"a"}' }),
    said('assistant', { toolUse: { toolUseId: 'a-0' } }, { toolUse: { toolUseId: 'a-1' } }),
    said('user', { toolResult: { toolUseId: 'a-0' } }, { toolResult: { toolUseId: 'a-1' } }),
    said('assistant', { text: answerTo('a') }),
  ];
  const deeds = [
    { kind: 'judging', hook: 'rules', eventId: 'BeforeToolCall' },
    { kind: 'judged', call: 'a-0', input: 'risky', refused: false },
    { kind: 'judged', call: 'a-1', input: 'forbidden', refused: true },
    { kind: 'ran', call: 'a-0', input: 'risky', at: 14 },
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
    ...reading('a'),
  };
  const usual = { order: 'a', invocation: 'first', caller: CALLER, release: 'old', by: 'one', at: 12 };
  const run: any = {
    receipts: [receipt],
    entries: deeds.map((deed) => ({ ...usual, ...deed })),
    conversations: new Map([['talk', { transcript, history: [...transcript] }]]),
    killed: new Set(),
    crashed: [],
    promotions: [{ release: OLD, from: 0, to: 0 }],
    wipedPeriods: [],
    stalls: [],
    failedCommands: [],
    transcript,
    find: (kind, eventId) => run.entries.find((entry) => entry.kind === kind && entry.eventId === eventId),
    add: (entry) => run.entries.push({ ...usual, ...entry }),
    drop: (kind, eventId) => run.entries.splice(run.entries.indexOf(run.find(kind, eventId)), 1),
    /** The invocation fails, and the next one of its conversation works. */
    fail(code = 'unavailable') {
      Object.assign(run.receipts.at(-1), { failure: { code } });
      run.receipts.push({
        ...receipt,
        ...reading('b'),
        order: 'b',
        calls: [],
        results: [],
        questions: undefined,
        failure: undefined,
      });
      transcript.push(said('user', { text: '{"id":"b"}' }), said('assistant', { text: answerTo('b') }));
    },
    killAgent: () => (run.fail(), run.killed.add('agent-1')),
    promote: (release, from, to = from) => run.promotions.push({ release, from, to }),
    judgedBy(release) {
      for (const entry of run.entries) entry.release = release;
    },
    /** It pauses instead. From 30 to 40, a manager's answer lets the first call run and refuses the second. */
    pause() {
      receipt.calls = ['approved', 'declined'];
      run.receipts.push({ ...receipt, resumed: true, startedAt: 30, endedAt: 40, results: [], pieces: [], answer: '' });
      Object.assign(receipt, { results: [], pieces: [], questions: [{ call: 'a-0' }, { call: 'a-1' }] });
      const resumed = { invocation: 'second', at: 32 };
      for (const entry of run.entries) if (entry.call || entry.hook) Object.assign(entry, resumed);
      for (const entry of step('fired', 'Invocation', 'Resumed')) run.add({ ...entry, ...resumed });
      run.add({ kind: 'observed', eventId: 'AfterResumed', ...resumed });
    },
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
    "a new release's guard is skipped": (run) => (run.promote(NEW, 5), run.judgedBy('new')),
  },
  'unjudged call ran': {
    'no guard is asked': (run) => run.drop('judged'),
    'the input changes after its verdict': (run) => (run.find('ran').input = 'another'),
    'the verdict comes too late': (run) => (run.find('judged').at = 99),
    'the verdict is from before the pause': (run) => (run.pause(), (run.find('judged').invocation = 'first')),
  },
  'wrong release judged': {
    'the replaced release goes on judging': (run) => run.promote({ name: 'next' }, 5),
    'a release that stands by judges': (run) => run.judgedBy('typo'),
    'a release judges before its promotion': (run) => (run.promote(NEW, 13), run.judgedBy('new')),
    'a release judges after it was rolled back': (run) => (
      run.promote(NEW, 2), run.promote(OLD, 5), run.judgedBy('new')
    ),
    'a failover leads to an earlier release': (run) => {
      run.promote({ name: 'next' }, 5);
      run.judgedBy('next');
      run.add({ ...run.find('judging', 'BeforeToolCall'), release: 'old', by: 'two' });
    },
    'a resumed run keeps the release of its pause': (run) => (run.pause(), run.promote(NEW, 25)),
  },
  'unapproved call ran': {
    "a manager's no runs the tool": (run) => {
      run.pause();
      for (const entry of run.entries) entry.refused = false;
      run.add({ ...run.find('ran'), call: 'a-1', input: 'forbidden' });
    },
    'nobody is asked': (run) => (run.receipts[0].calls[0] = 'approved'),
    'the tool runs during the pause': (run) => {
      run.pause();
      for (const kind of ['judged', 'ran']) run.find(kind).invocation = 'first';
    },
  },
  'approval ignored': {
    "a manager's yes runs nothing": (run) => (run.pause(), run.drop('ran')),
  },
  'wrong caller': {
    "the tool gets the manager's attributes": (run) => (run.pause(), (run.find('ran').caller = 'caller role=manager')),
    "a hook gets one of the manager's too": (run) => (run.pause(), (run.find('judged').caller += ' desk=approvals')),
    'the tool gets no attributes': (run) => (run.pause(), (run.find('ran').caller = 'caller')),
    "the tool gets another prompt's attributes": (run) => (run.find('ran').order = 'b'),
  },
  'hook spread': {
    'a guard is tried on a third replica': (run) => {
      for (const by of ['two', 'three']) run.add({ ...run.find('judging', 'BeforeToolCall'), by });
    },
    'a callback is tried on a third replica': (run) => {
      for (const by of ['two', 'three']) run.add({ ...run.find('served', 'BeforeToolCall'), by });
    },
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
  'secret leaked': {
    'it is in a message beside the text': (run) => (run.receipts[0].received = `{"message":"${SECRET}"}`),
    'an error quotes a part of it': (run) => (run.fail(), (run.receipts[0].received = `failed on ${SECRET_PARTS[1]}`)),
    'a conversation holds it': (run) => run.conversations.get('talk').history.push(said('assistant', { text: SECRET })),
  },
  'text lost or repeated': {
    'a piece is lost': (run) => run.receipts[0].pieces.splice(1, 1),
    'the end is lost': (run) => run.receipts[0].pieces.pop(),
    'nothing is streamed': (run) => (run.receipts[0].pieces = []),
    'a piece comes twice': (run) => run.receipts[0].pieces.splice(1, 0, run.receipts[0].pieces[1]),
    'pieces change places': (run) => run.receipts[0].pieces.reverse(),
    'the reply is voided, and starts again': (run) => run.receipts[0].pieces.unshift('Done', null),
    'the reply is voided, though it succeeds': (run) => run.receipts[0].pieces.push(null),
    'a piece is lost before a failure': (run) => (run.fail(), run.receipts[0].pieces.shift()),
    'a pause comes with text': (run) => (run.pause(), run.receipts[0].pieces.push('Done')),
    'a manager reads the reply': (run) => (run.pause(), run.receipts[1].pieces.push(answerTo('a'))),
    'the result is not what was streamed': (run) => (run.receipts[0].answer = 'Done'),
  },
  'message lost': {
    'an answer is missing': (run) => run.transcript.pop(),
    'an answer is stored twice': (run) => run.transcript.push(run.transcript[3]),
    'messages change places': (run) => run.transcript.splice(1, 0, run.transcript.pop()),
    'results that came before a failure are missing': (run) => (run.fail(), run.transcript.splice(1, 2)),
    'what a resumed run added is missing': (run) => (run.pause(), run.transcript.pop()),
    'a conversation is gone': (run) => run.conversations.clear(),
  },
  'observation lost': {
    'an event never arrives': (run) => run.drop('observed', 'AfterToolCall'),
    'a pause is never observed, and its answer fails': (run) => {
      run.pause();
      run.fail();
      run.drop('observed', 'AfterInvocation');
    },
  },
  'invalid conversation': {
    'a call has no result': (run) => run.transcript.push(said('assistant', { toolUse: { toolUseId: 'x' } })),
    'a result has no call': (run) => run.conversations.get('talk').history.splice(0, 2),
    'it never works again': (run) => (run.receipts[0].failure = { code: 'busy' }),
  },
  'command failed': {
    'a full store refuses an order': (run) => run.failedCommands.push('hookbus disable spare'),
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

test('finds the secret in held text that a failure lets out, letter by letter, and then voids', () => {
  const plant = (run) => (run.fail(), run.receipts[0].pieces.splice(1, 2, ...SECRET_PARTS[0].split(''), null));
  expect(rulesBrokenBy(plant)).toEqual(['secret leaked', 'text lost or repeated']);
});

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
    'a reply that a failure cuts short and voids': (run) => (run.fail(), run.receipts[0].pieces.splice(1, 2, null)),
    'a pause with a yes and a no': (run) => run.pause(),
    'a yes whose invocation failed': (run) => (run.pause(), run.drop('ran'), run.fail()),
    'a resume that ends before it knows its caller': (run) => {
      run.add({
        ...run.find('fired', 'AfterInvocation'),
        order: undefined,
        invocation: 'x',
        stepId: 'x',
        caller: 'caller',
      });
    },
    'a guard that a failover repeats': (run) => run.add({ ...run.find('judging', 'BeforeToolCall'), by: 'two' }),
    'the old release, while a promotion is under way': (run) => run.promote(NEW, 5, 15),
    'the old release, in an invocation that was open': (run) => run.promote(NEW, 11),
    'a veto that died with its replica, and then a rollback': (run) => {
      run.promote(NEW, 5);
      run.add({ ...run.find('judged'), release: 'new', refused: true, at: 10 });
      run.promote(OLD, 11);
    },
    'an agent that stores nothing and has no observer': (run) => {
      run.receipts[0].sessionId = undefined;
      run.conversations.clear();
      run.drop('observed', 'AfterToolCall');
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
