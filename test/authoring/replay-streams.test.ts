import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { AfterModelCallEvent, BeforeToolCallEvent, ModelTextEvent, textOf } from 'hookbus';
import { Agent } from 'hookbus/agent';
import { ScriptedModel } from 'hookbus/models';
import { expect, it } from 'vitest';
import { Recorder } from '../../libs/replay/src/recording/recorder.js';
import { RecordingFile } from '../../libs/replay/src/recording/recording-file.js';
import { replayRecording } from '../../libs/replay/src/replay/replay-recording.js';
import { callback, fail, guard, service } from '../../libs/testing/src/conformance/providers.js';
import { formatReport } from '../../services/cli/src/output/format-report.js';
import { project } from '../cli/support.js';
import { tally } from './support.js';

const REPLIES = ['Fine. The secret is out.', 'All is well.'];

const refusing = (name, word) =>
  guard(name, ModelTextEvent, (event) => void (event.cancel = event.text.includes(word)));
const masking = (name, word) =>
  callback(name, ModelTextEvent, (event) => void (event.text = event.text.replace(word, '***')));
const refusingWhole = (name, word) =>
  guard(name, AfterModelCallEvent, (event) => void (event.cancel = textOf(event.stopResponse.message).includes(word)));
const counting = callback(
  'p',
  ModelTextEvent,
  (event) => {
    if (event.final) event.conversationState.replies = (event.conversationState.replies ?? 0) + 1;
    event.cancel = event.conversationState.replies > 1;
  },
  { history: true },
);
const rewritingIntoItsOwnGuard = service('p', (hooks) => {
  hooks.addGuard(ModelTextEvent, (event) => void (event.cancel = event.text.includes('sorry')));
  hooks.addCallback(AfterModelCallEvent, ({ stopResponse: { message } }) => {
    message.content[0].text = message.content[0].text.replace('well', 'sorry');
  });
});
const elsewhere = guard('p', BeforeToolCallEvent, () => {});

const replay = (file, candidate) => replayRecording(file, [candidate], { examples: 5 });

/** One conversation, whose replies a caller reads as they stream. */
async function recorded(live, filter = {}) {
  const file = join(project({}).dir, 'traffic.jsonl');
  const recorder = new Recorder(await RecordingFile.open(file), filter);
  const model = new ScriptedModel(REPLIES.map((text) => ({ text, delayMs: 1 })));
  const agent = new Agent({ model, hooks: [...live, recorder] });
  const read = async () => {
    for await (const _ of agent.stream('Go'));
  };
  for (const _ of REPLIES) await read().catch(() => {});
  await expect.poll(() => readFileSync(file, 'utf8').split('"AfterInvocation"').length - 1).toBe(REPLIES.length);
  return file;
}

it.each([
  ['a new guard', [], refusing('p', 'secret'), { refused: 1, same: 1 }],
  ['a new rewrite', [], masking('p', 'secret'), { changed: 1, same: 1 }],
  ['a broken hook', [], guard('p', ModelTextEvent, fail), { fails: 2 }],
  ['a stricter guard', [refusing('p', 'never')], refusing('p', 'well'), { refused: 1, same: 1 }],
  ['the live guard itself', [refusing('p', 'secret')], refusing('p', 'secret'), { withheld: 1, same: 1 }],
  ['a guard that is gone', [refusing('p', 'secret')], elsewhere, { allowed: 1, same: 1 }],
  ['a guard that moves off the stream', [refusing('p', 'secret')], refusingWhole('p', 'x'), { withheld: 1, same: 1 }],
  ['a guard that moves to the stream', [refusingWhole('p', 'secret')], refusing('p', 'secret'), { same: 2 }],
  ['one that loosens on the way', [refusingWhole('p', 'secret')], refusing('p', 'never'), { allowed: 1, same: 1 }],
  ["beside another's refusal", [refusingWhole('q', 'secret')], refusing('p', 'secret'), { stillRefused: 1, same: 1 }],
  ["after another's failure", [guard('q', ModelTextEvent, fail)], refusing('p', 'secret'), { withheld: 2 }],
  ["after another's rewrite", [masking('q', 'secret')], refusing('p', 'secret'), { same: 2 }],
  ['the live rewrite itself', [masking('p', 'secret')], masking('p', 'secret'), { rewritten: 1, same: 1 }],
  ['a rewrite that is gone', [masking('p', 'secret')], refusing('p', 'never'), { changed: 1, same: 1 }],
  ['text that its own callback writes', [], rewritingIntoItsOwnGuard, { refused: 1, same: 1 }],
  ['a hook that needs history', [], counting, { needsHistory: 2 }],
])('judges %s', async (_name, live, candidate, expected) => {
  expect(tally(await replay(await recorded(live), candidate))).toEqual(expected);
});

it('gives the candidate what it has kept in conversationState', async () => {
  const { differences, same } = await replay(await recorded([], { history: true }), counting);
  expect([same, differences.refused.examples]).toMatchObject([1, [{ subject: 'All is well.' }]]);
});

it('shows the text that a stream hook would change, and its time', async () => {
  const text = formatReport(await replay(await recorded([]), masking('p', 'secret')));
  expect(text).toMatch(/Changed: 1 by p\/hook\n.*AfterModelCall.*\n.*content\[0\]\.text\n.*secret.*\n.*The \*\*\* is/);
  expect(text).toMatch(/p\/hook +candidate +2 /);
});

it.each([
  ['removed', masking('p', 'secret')],
  ['refused', refusing('p', 'secret')],
  [
    'failed on',
    callback('p', ModelTextEvent, ({ text }) =>
      text.includes('secret') ? Promise.reject(new Error(text)) : undefined,
    ),
  ],
])('records neither conversationState nor text that a stream hook %s', async (_name, live) => {
  const keep = ({ conversationState }) => void (conversationState.key = 'hunter2');
  const keeper = callback('keeper', ModelTextEvent, keep, { history: true });
  const lines = readFileSync(await recorded([live, keeper], { history: true }), 'utf8');
  expect(lines).toContain('All is well');
  expect(lines).not.toMatch(/secret|hunter2/);
});
