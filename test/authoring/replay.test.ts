import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { AfterToolCallEvent, AfterToolsEvent, BeforeToolCallEvent } from 'hookbus';
import { describe, expect, it } from 'vitest';
import { Recorder } from '../../libs/replay/src/recording/recorder.js';
import { RecordingFile } from '../../libs/replay/src/recording/recording-file.js';
import { ProgressBar } from '../../libs/replay/src/replay/progress-bar.js';
import { replayRecording } from '../../libs/replay/src/replay/replay-recording.js';
import { formatReport } from '../../services/cli/src/output/format-report.js';
import { expectShortFailure, project, providerFile } from '../cli/support.js';
import { analyst, tally } from './support.js';

const hook = (add, name, run, { on = BeforeToolCallEvent, ...options } = {}) => ({
  name,
  registerHooks: (hooks) => hooks[add](on, run, { name: 'rule', ...options }),
});
const refusing = (name, pattern, add = 'addGuard', options = {}) =>
  hook(
    add,
    name,
    (event) => {
      if (pattern.test(event.toolUse.input.sql)) event.cancel = `${name} says no`;
    },
    options,
  );
const rewriting = (name, from, to) =>
  hook('addCallback', name, ({ toolUse: { input } }) => void (input.sql = input.sql.replace(from, to)));
const asking = (name, add = 'addGuard') => hook(add, name, (event) => void event.interrupt({ name: 'approve' }));
const throwing = (name, add = 'addGuard') => hook(add, name, () => Promise.reject(new Error('boom')));

const replay = (file, candidate, options = {}) => replayRecording(file, [candidate], { examples: 5, ...options });

/** Runs a real agent under the live hooks, approving whatever they ask. */
async function recorded(live, statements, filter = {}) {
  const file = join(project({}).dir, 'traffic.jsonl');
  const recorder = new Recorder(await RecordingFile.open(file), filter);
  const agent = analyst(statements, { hooks: [...live, recorder] });
  const paused = await agent.invoke('Go').catch(() => undefined);
  const answers = paused?.interrupts.map(({ id }) => [id, true]) ?? [];
  if (answers.length > 0) await agent.resume(Object.fromEntries(answers));
  await expect.poll(() => recorder.recorded > 0 && recorder.openInvocations.size === 0).toBe(true);
  return file;
}

const limiter = hook('addCallback', 'p', (event) => {
  event.invocationState.calls = (event.invocationState.calls ?? 0) + 1;
  if (event.invocationState.calls > 1) event.cancel = 'Too many';
});
const lifter = (name) => hook('addCallback', name, (event) => void (event.cancel = false));
const router = hook('addCallback', 'p', (event) => void (event.selectedTool = 'replica_sql'), { tools: ['run_sql'] });
const ender = hook('addCallback', 'p', (event) => void (event.endTurn = true), {
  on: AfterToolsEvent,
  tools: ['run_*'],
});
const historian = hook('addGuard', 'p', (event) => void (event.cancel = event.history.length > 0), { history: true });
const afterwards = (name, pattern) => refusing(name, pattern, 'addCallback', { on: AfterToolCallEvent });

it.each([
  ['a new guard', [], refusing('p', /a/), { refused: 1, same: 1 }],
  ['a shadow guard, as if enforced', [], refusing('p', /a/, 'addGuard', { shadow: true }), { refused: 1, same: 1 }],
  ['the live guard itself', [refusing('p', /a/)], refusing('p', /a/), { same: 2 }],
  ['a new version', [refusing('p', /a/)], refusing('p', /b/), { refused: 1, allowed: 1 }],
  ['a version without the hook', [refusing('p', /a/)], afterwards('p', /z/), { allowed: 1, same: 3 }],
  [
    'past a live shadow',
    [refusing('q', /a/, 'addGuard', { shadow: true })],
    refusing('p', /a/),
    { refused: 1, same: 1 },
  ],
  ["under another's veto", [refusing('p', /a/), refusing('q', /a/)], refusing('p', /z/), { stillRefused: 1, same: 1 }],
  ["beside another's veto", [refusing('q', /a/)], refusing('p', /a/), { stillRefused: 1, same: 1 }],
  ["skipped after another's cancel", [refusing('q', /./, 'addCallback')], throwing('p'), { same: 2 }],
  ["lifting another's cancel", [refusing('o', /a/, 'addCallback')], lifter('p'), { allowed: 1, same: 1 }],
  ['lifting it, as live', [refusing('o', /a/, 'addCallback'), lifter('p')], lifter('p'), { same: 2 }],
  [
    'overruled by a later one',
    [refusing('p', /a/, 'addCallback'), lifter('q')],
    refusing('p', /a/, 'addCallback'),
    { same: 2 },
  ],
  [
    'on an After event',
    [afterwards('p', /a/), afterwards('q', /a/)],
    afterwards('p', /b/),
    { stillRefused: 1, refused: 1 },
  ],
  [
    'a new question beside one that was answered',
    [asking('p')],
    {
      name: 'p',
      registerHooks(hooks) {
        for (const name of ['approve', 'really'])
          hooks.addGuard(BeforeToolCallEvent, (event) => void event.interrupt({ name }));
      },
    },
    { same: 2, asks: 2 },
  ],
  ['a new rewrite', [], rewriting('p', 'a', 'x'), { changed: 1, same: 1 }],
  ['the live rewrite itself', [rewriting('p', 'a', 'ax')], rewriting('p', 'a', 'ax'), { rewritten: 1, same: 1 }],
  ['a rewrite that is gone', [rewriting('p', 'a', 'x')], refusing('p', /z/), { changed: 1, same: 1 }],
  ['the live router itself', [router], router, { same: 2 }],
  ['a router that is gone', [router], refusing('p', /z/), { changed: 2 }],
  ['the live counter itself', [limiter], limiter, { same: 2 }],
  ["a batch's tool names", [], ender, { changed: 1 }],
  ['a new question', [], asking('p'), { asks: 2 }],
  ['the live question itself', [asking('p')], asking('p'), { same: 2, answered: 2 }],
  [
    "a live callback's question",
    [asking('p', 'addCallback')],
    asking('p', 'addCallback'),
    { withheld: 2, answered: 2 },
  ],
  ['a broken guard', [], throwing('p'), { fails: 2 }],
  ['a mended guard', [throwing('p')], refusing('p', /z/), { liveFailed: 2 }],
  ['after a failed callback', [throwing('q', 'addCallback')], refusing('p', /a/), { withheld: 1 }],
  ['a hook that needs history', [], historian, { needsHistory: 2 }],
])('judges %s', async (_name, live, candidate, expected) => {
  expect(tally(await replay(await recorded(live, ['a', 'b']), candidate))).toEqual(expected);
});

it('gives a hook the history, if that was recorded', async () => {
  expect(tally(await replay(await recorded([], ['a'], { history: true }), historian))).toEqual({ refused: 1 });
});

it('replaces a service of another name, and names the guards that a live cancel kept from an event', async () => {
  const file = await recorded([refusing('old', /a/, 'addCallback'), refusing('q', /z/)], ['a']);
  const { differences } = await replay(file, refusing('p', /z/), { replaces: ['old'] });
  expect(differences.allowed.examples).toMatchObject([{ hook: 'old/rule', caveat: expect.stringContaining('q/rule') }]);
  await expect(replay(file, refusing('p', /z/), { replaces: ['olf'] })).rejects.toThrow('No service named "olf"');
});

it('shows the part of a long value that changed, safely, with timing', async () => {
  const file = await recorded([], [`${'x'.repeat(500)} secret`, 'secret']);
  const text = formatReport(await replay(file, rewriting('p', 'secret', '\u009b2J'), { examples: 1 }));
  expect(text).toMatch(/toolUse\.input\.sql\n.*- …x+ secret".*\n.*\+ …x+ \\u009b2J"/);
  expect(text).toContain('and 1 more');
  expect(text).toMatch(/p\/rule +candidate +2 /);
});

it('draws a progress bar only on a terminal', () => {
  const drawn = [true, false].map((isTTY) => {
    const written = [];
    new ProgressBar(200, { isTTY, write: (text) => written.push(text) }).update(100, 7);
    return written;
  });
  expect(drawn).toEqual([[`\r[${'#'.repeat(15)}${'-'.repeat(15)}] 50% 7 events`], []]);
});

describe('a recording in format 1', () => {
  // Never regenerate this file: it stands for the recordings that users keep.
  const clean = readFileSync(new URL('fixtures/format-1.jsonl', import.meta.url), 'utf8');
  const lines = clean.trimEnd().split('\n');
  const candidate = refusing('sql-policy', /DELETE/);
  const FOUND = { refused: 1, allowed: 1, same: 1 };

  function saved(text) {
    const file = join(project({}).dir, 'saved.jsonl');
    writeFileSync(file, text);
    return file;
  }

  it.each([
    ['as it was written', clean],
    ['with a byte-order mark, CRLF and blank lines', `\ufeff${lines.join('\r\n\r\n')}\r\n \r\n`],
    ['with CR alone', `${lines.join('\r')}\r`],
    ['with no last line break', clean.trimEnd()],
    ['with every event twice', clean + clean],
  ])('replays %s', async (_name, text) => {
    const report = await replay(saved(text), candidate);
    expect(tally(report)).toEqual(FOUND);
    expect([report.events - report.repeats, report.cutLine]).toEqual([18, undefined]);
  });

  it.each([
    ['saved.jsonl:3: it is not JSON', lines.with(2, lines[2].slice(0, 50))],
    ['saved.jsonl:19: it is not JSON', [...lines, 'The end']],
    ['saved.jsonl:1: it is not an event from "hookbus record"', ['{"level":"info"}']],
    ['saved.jsonl:1: fields.messages', lines.with(0, lines[0].replace('"messages":', '"massages":'))],
    ['saved.jsonl:2: it has format 2. Use a newer hookbus', lines.with(1, '{"format":2}')],
  ])('stops at %s', async (message, edited) => {
    await expect(replay(saved(edited.join('\n')), candidate)).rejects.toThrow(message);
  });

  it('is replayed by the command up to a cut last line, and a replay of nothing is an error', async () => {
    const { run } = project({
      'cut.jsonl': clean.slice(0, -40),
      'empty.jsonl': '',
      'policy.ts': providerFile('sql-policy'),
    });
    const [cut, empty] = await Promise.all([
      run(['replay', 'cut.jsonl', 'policy.ts', '--fail-on', 'refused,fails']),
      run(['replay', 'empty.jsonl', 'policy.ts']),
    ]);
    expect(cut).toMatchObject({ code: 0, stderr: expect.stringContaining('cut.jsonl:18 is cut short') });
    expect(cut.stdout).toMatch(/^Replayed 17 events.*in place of the live sql-policy.*Newly allowed +1/s);
    expectShortFailure(empty, 'proves nothing');
  });
});
