import { setTimeout as delay } from 'node:timers/promises';
import { interleave, median, quantile, sum } from '../measure.js';
import { atMost, type Section } from '../report.js';
import { type Contender, startWithProviders, usageOf } from '../rig/contender.js';
import type { Rig } from '../rig/rig.js';
import { type Streamed, TOKEN_MS } from '../ways/streamed-reply.js';
import { SLOW_GUARD_MS } from '../work/providers.js';
import { ADDRESS, replyTokens } from '../work/replies.js';

/** Hooks in other processes on the text of a reply, from a model at 50 tokens a second. */

const TOKENS = 100;
const REPLY_MS = TOKENS * TOKEN_MS;

function expectedText({ providers }: Contender, tokens: readonly string[]): string {
  const said = tokens.join('');
  const redacted = providers.includes('Redactor') ? said.replaceAll(ADDRESS, '[EMAIL]') : said;
  return providers.includes('respeller') ? redacted.replaceAll('parcel', 'package') : redacted;
}

/** Starts `count` replies, spread evenly over `overMs`, and checks what their callers read. */
async function stream(contender: Contender, count: number, overMs: number, length = TOKENS): Promise<Streamed[]> {
  const before = await usageOf(contender);
  const replies = await contender.agents[0].call('streamMany', count, overMs, length);
  for (const [number, { text }] of replies.entries()) {
    if (text !== expectedText(contender, replyTokens(number, length))) {
      throw new Error(`With ${contender.name}, a caller read: ${text}`);
    }
  }
  const judged = (await usageOf(contender)).hookCalls - before.hookCalls;
  if (contender.providers.some((name) => name.endsWith('Guard')) && judged < count) {
    throw new Error(`With ${contender.name}, a reply passed no guard.`);
  }
  return replies;
}

/** Each reply is set against the same reply with no hook. */
function rowOf({ name }: Contender, replies: Streamed[], plain: Streamed[]) {
  const later = (time: 'firstMs' | 'endMs') => replies.map((reply, index) => reply[time] - (plain[index]?.[time] ?? 0));
  return {
    way: name,
    firstMs: median(replies.map(({ firstMs }) => firstMs)),
    tokensLater: median(later('firstMs')) / TOKEN_MS,
    p95TokensLater: quantile(later('firstMs'), 0.95) / TOKEN_MS,
    endMs: median(replies.map(({ endMs }) => endMs)),
    endsLaterMs: median(later('endMs')),
  };
}

export async function streams(rig: Rig): Promise<Section> {
  const contenders = await Promise.all([
    startWithProviders(rig, 'no stream hook', []),
    startWithProviders(rig, 'Redactor', ['Redactor']),
    startWithProviders(rig, 'Redactor, a callback and a guard', ['Redactor', 'respeller', 'sentenceGuard']),
    startWithProviders(rig, `a guard of ${SLOW_GUARD_MS} ms`, ['slowTextGuard']),
  ]);
  await Promise.all(contenders.map((contender) => stream(contender, rig.scaled(40), 500, 50)));
  // A stream is mostly waiting, so the contenders run side by side, each a little after the last.
  const count = rig.scaled(24);
  const staggered = (contender: Contender, index: number) =>
    delay(index * 65).then(() => stream(contender, count, count * 260));
  const [plain = [], redacted = [], three = [], slow = []] = await rig.measuring(() =>
    Promise.all(contenders.map(staggered)),
  );
  const rows = [
    rowOf(contenders[0], plain, plain),
    rowOf(contenders[1], redacted, plain),
    rowOf(contenders[2], three, plain),
    rowOf(contenders[3], slow, plain),
  ] as const;
  return {
    title: `A streamed reply of ${TOKENS} tokens, through hooks in other processes`,
    rows,
    targets: [
      atMost(3, 'first text through the Redactor, later by', rows[1].tokensLater, ' tokens'),
      atMost(2, 'the end through three hooks, later by', (100 * rows[2].endsLaterMs) / rows[0].endMs, '%'),
      atMost(2, 'the end through the slow guard, later by', rows[3].endsLaterMs / SLOW_GUARD_MS, ' hops'),
    ],
  };
}

const AT_ONCE = 200;

/** The memory in use early and late in one long set of replies. */
async function memoryDuring(contender: Contender): Promise<{ earlyMB: number; lateMB: number }> {
  const heaps = async (afterMs: number) => {
    await delay(afterMs);
    return sum(await Promise.all([...contender.agents, ...contender.hosts].map((child) => child.call('heapMB'))));
  };
  const [earlyMB, lateMB] = await Promise.all([heaps(2500), heaps(5500), stream(contender, AT_ONCE, 1000, 3 * TOKENS)]);
  return { earlyMB, lateMB };
}

export async function manyStreams(rig: Rig): Promise<Section> {
  const contenders = await Promise.all([
    startWithProviders(rig, 'no stream hook', []),
    startWithProviders(rig, 'Redactor', ['Redactor']),
  ]);
  await stream(contenders[0], AT_ONCE, 500, 20);
  const { earlyMB, lateMB } = await memoryDuring(contenders[1]);
  // A reply starts as often as one ends. Only those count that start while the full number are running.
  const steady = async (contender: Contender) => (await stream(contender, 2 * AT_ONCE, 2 * REPLY_MS)).slice(AT_ONCE);
  const passes = await rig.measuring(() => interleave(contenders, { rounds: 1, warmUp: 0 }, steady));
  const [plain = [], redacted = []] = passes.map((own) => own.flat());
  const row = rowOf(contenders[1], redacted, plain);
  return {
    title: `${AT_ONCE} such replies at once, through one agent process and one worker`,
    rows: [rowOf(contenders[0], plain, plain), { ...row, earlyMB, lateMB }],
    targets: [
      atMost(3, 'first text through the Redactor, later by', row.tokensLater, ' tokens'),
      atMost(1.1, 'memory late in long replies, over that early in them', lateMB / earlyMB),
    ],
  };
}
