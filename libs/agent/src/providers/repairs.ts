import type { ErrorInfo, Message } from 'hookbus';
import { isSame, sizeOf } from 'hookbus/internal/values';
import { applyCuts, type Cut, type Cuts, cutMessage, digestOf } from './history-cuts.js';
import { isPrompt } from './split-history.js';

/** The request that was refused. */
interface Refused {
  readonly messages: readonly Message[];
  /** Where the messages of this invocation's turn begin. */
  readonly turnStart: number;
}

interface Repair {
  readonly name: string;
  /** The words of a provider that point to this repair. */
  readonly hint?: RegExp;
  readonly cut: Cut;
  /** Picks among the positions of the messages that the cut would change. The default is all of them. */
  readonly pick?: (positions: number[], refused: Refused) => number[];
}

const WORTH_CUTTING_BYTES = 1000;

const earlier = (positions: number[], { turnStart }: Refused) => positions.filter((index) => index < turnStart);

/** These lose no words of the conversation, so they are worth a try after any rejection. */
const MILD: readonly Repair[] = [
  // All of it, because Claude accepts the loss of reasoning from the start of a conversation but not from its middle.
  { name: 'reasoning', hint: /thinking|reasoning|signature|thought/i, cut: 'reasoning' },
  { name: 'broken-text', hint: /surrogate|utf-?8|unicode|valid json/i, cut: 'broken-text' },
  {
    name: 'older-attachments',
    hint: /too many|more than \d+ (image|doc)|at most \d+ image/i,
    cut: 'attachments',
    pick: (positions) => positions.slice(0, -1),
  },
];

const ATTACHMENT_WORDS =
  /image|document|pdf|file|video|audio|media|vision|multimodal|cach|content.{0,20}(type|string)/i;

/** The earlier ones have mostly been accepted before, so the newest is the likeliest cause. */
const ATTACHMENTS: readonly Repair[] = [
  { name: 'latest-attachments', hint: ATTACHMENT_WORDS, cut: 'attachments', pick: (positions) => positions.slice(-1) },
  { name: 'all-attachments', hint: ATTACHMENT_WORDS, cut: 'attachments' },
];

const FILTER_WORDS = /filter|policy|safety|moderat|inappropriate|flagged/i;

const DRASTIC: readonly Repair[] = [
  { name: 'earlier-tool-calls', hint: /tool|function/i, cut: 'tool-calls', pick: earlier },
  {
    name: 'previous-turn',
    hint: FILTER_WORDS,
    cut: 'everything',
    pick(positions, refused) {
      const start = refused.messages.slice(0, refused.turnStart).findLastIndex(isPrompt);
      return earlier(positions, refused).filter((index) => index >= start);
    },
  },
  { name: 'earlier-turns', hint: FILTER_WORDS, cut: 'everything', pick: earlier },
];

/** For an overflow that trimming could not end, such as that of a huge prompt which got no reply. */
const OVERSIZED: Repair = {
  name: 'oversized-messages',
  cut: 'everything',
  pick(positions, refused) {
    const { messages, turnStart } = refused;
    const sizeAt = (index: number) => sizeOf(messages[index]);
    const candidates = earlier(positions, refused);
    const largest = candidates.reduce((most, index) => Math.max(most, sizeAt(index)), 0);
    const floor = Math.max(WORTH_CUTTING_BYTES, sizeOf(messages.slice(turnStart)), largest / 2);
    return candidates.filter((index) => sizeAt(index) > floor);
  },
};

/** The repairs to try for this error, the most promising first. */
function repairsFor({ code, message }: ErrorInfo, tried: readonly string[]): Repair[] {
  if (code === 'context_overflow') return [OVERSIZED];
  // Any other rejection, such as an unknown model or an empty account, is no reason to forget the conversation.
  const [, said] = /refused the request \((.*)\)/s.exec(message) ?? [];
  const untried = [...MILD, ...ATTACHMENTS, ...(said === undefined ? [] : DRASTIC)].filter(
    ({ name }) => !tried.includes(name),
  );
  const hinted = untried.filter(({ hint }) => hint?.test(said ?? message));
  return [...hinted, ...untried.filter(({ name }) => name !== 'older-attachments')];
}

/** The next repair that would change the request, and all the cuts so far with its own. */
export function nextRepair(
  error: ErrorInfo,
  { messages: history, turnStart }: Refused,
  { tried, cuts }: { tried: readonly string[]; cuts: Cuts },
): { name: string; cuts: Cuts } | undefined {
  const messages = applyCuts(history, cuts, turnStart);
  for (const { name, cut, pick } of repairsFor(error, tried)) {
    const changed = messages.flatMap((message, index) => (isSame(cutMessage(message, [cut]), message) ? [] : index));
    const picked = new Set(pick ? pick(changed, { messages, turnStart }) : changed);
    if (picked.size === 0) continue;
    // Built anew from the history, so that cuts of messages which have been trimmed are forgotten.
    const next: Record<string, Cut[]> = {};
    for (const [index, message] of history.entries()) {
      const digest = digestOf(message);
      const own = new Set([...(next[digest] ?? cuts[digest] ?? []), ...(picked.has(index) ? [cut] : [])]);
      if (own.size > 0) next[digest] = [...own];
    }
    return { name, cuts: next };
  }
  return undefined;
}
