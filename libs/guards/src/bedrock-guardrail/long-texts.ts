import type { Verdict } from './verdict.js';

/** Bedrock counts text in units of 1,000 characters, and in some regions takes only 25 in a request. */
const UNIT = 1000;
const MAX_UNITS = 25;
const MAX_LENGTH = UNIT * MAX_UNITS;
/** Each part of a long text starts with at least this much of the last, so that what lies across a cut is seen whole. */
const OVERLAP = 1000;

type Ask = (texts: readonly string[]) => Promise<Verdict>;

/** Has the texts judged in as many requests as the quota demands. They go in turn, as there is a quota for each second too. */
export async function askWithinQuota(texts: readonly string[], ask: Ask): Promise<Verdict> {
  const masked: string[] = [];
  for (const batch of inBatches(texts)) {
    const [first = ''] = batch;
    const verdict = await (first.length > MAX_LENGTH ? askInParts(first, ask) : ask(batch));
    if ('blocked' in verdict) return verdict;
    masked.push(...verdict.texts);
  }
  return { texts: masked };
}

/** A text that is too long for one request has a batch to itself. */
function inBatches(texts: readonly string[]): string[][] {
  const batches: string[][] = [];
  let units = Infinity;
  for (const text of texts) {
    const own = Math.ceil(text.length / UNIT);
    if (units + own > MAX_UNITS) {
      batches.push([]);
      units = 0;
    }
    batches.at(-1)?.push(text);
    units += own;
  }
  return batches;
}

/** The overlap is taken from what has been masked already, so no two answers have to be merged. */
async function askInParts(text: string, ask: Ask): Promise<Verdict> {
  let done = '';
  let overlap = '';
  for (let start = 0; start < text.length; ) {
    const end = cutBefore(text, start + MAX_LENGTH - overlap.length);
    const verdict = await askKeepingEdges(overlap + text.slice(start, end), ask);
    if ('blocked' in verdict) return verdict;
    const [part = ''] = verdict.texts;
    const overlapStart = cutBefore(part, part.length - OVERLAP);
    done += part.slice(0, overlapStart);
    overlap = part.slice(overlapStart);
    start = end;
  }
  return { texts: [done + overlap] };
}

/** Bedrock may trim what it masks, and the space between two parts of a text must not be lost. */
export async function askKeepingEdges(text: string, ask: Ask): Promise<Verdict> {
  const trimmed = text.trim();
  if (trimmed === '') return { texts: [text] };
  const verdict = await ask([trimmed]);
  if ('blocked' in verdict) return verdict;
  const start = text.length - text.trimStart().length;
  return { texts: [text.slice(0, start) + verdict.texts.join('') + text.slice(start + trimmed.length)] };
}

/** A place shortly before `limit`: between lines if there is one, or else between words, or else between characters. */
function cutBefore(text: string, limit: number): number {
  if (limit <= 0 || limit >= text.length) return Math.min(Math.max(limit, 0), text.length);
  const from = Math.max(0, limit - OVERLAP);
  const near = text.slice(from, limit);
  for (const gap of ['\n', ' ']) {
    if (near.includes(gap)) return from + near.lastIndexOf(gap) + 1;
  }
  return /[\ud800-\udbff]$/.test(near) ? limit - 1 : limit;
}
