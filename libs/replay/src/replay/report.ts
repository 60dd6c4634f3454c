import { type Message, type ToolResult, type ToolUse, textOf, toolUsesOf } from 'hookbus';
import { toPlainJson } from 'hookbus/internal/values';
import type { RecordedEvent } from '../recording/format.js';
import { excerpt } from './diffs.js';
import { DIFFERENCES, type Diff, type Difference, type Finding, UNKNOWNS, type Unknown } from './findings.js';
import type { Timing } from './timings.js';

interface Example extends Omit<Finding, 'kind' | 'diffs'> {
  readonly line: number;
  readonly id: string;
  readonly type: string;
  readonly agent: string;
  /** The tool call or text that it was about, shortened. */
  readonly subject: string;
  readonly diffs?: Diff[];
}

export interface Group {
  count: number;
  readonly byHook: Record<string, number>;
  readonly examples: Example[];
}

/** What `--json` prints. Each event counts once: as a repeat, as unmatched, as unknown or as compared. */
export class Report {
  events = 0;
  repeats = 0;
  unmatched = 0;
  compared = 0;
  same = 0;
  stillRefused = 0;
  readonly differences = groups<Difference>(DIFFERENCES);
  readonly unknown = groups<Unknown>(UNKNOWNS);
  /** The services of the recording that the candidate stood in for. */
  replaced: string[] = [];
  timing: { candidate: Timing[]; live: Timing[] } = { candidate: [], live: [] };
  cutLine: number | undefined;

  readonly #maxExamples: number;

  constructor(
    readonly candidate: readonly string[],
    maxExamples: number,
  ) {
    this.#maxExamples = maxExamples;
  }

  add({ kind, diffs, ...finding }: Finding, event: RecordedEvent, line: number): void {
    if (kind !== 'unmatched' && !(kind in this.unknown)) this.compared++;
    if (kind === 'unmatched' || kind === 'same' || kind === 'stillRefused') {
      this[kind]++;
      return;
    }
    const group = kind in this.unknown ? this.unknown[kind as Unknown] : this.differences[kind as Difference];
    group.count++;
    if (finding.hook) group.byHook[finding.hook] = (group.byHook[finding.hook] ?? 0) + 1;
    if (group.examples.length >= this.#maxExamples || (kind in this.unknown && !diffs)) return;
    const { id, type, context } = event;
    const subject = excerpt(subjectOf(event));
    group.examples.push({ line, id, type, agent: context.agent, subject, ...finding, diffs: diffs?.() });
  }
}

function groups<Kind extends string>(kinds: readonly Kind[]): Record<Kind, Group> {
  const entries = kinds.map((kind): [Kind, Group] => [kind, { count: 0, byHook: {}, examples: [] }]);
  return Object.fromEntries(entries) as Record<Kind, Group>;
}

function subjectOf({ fields }: RecordedEvent): string {
  const { toolUse, message, messages, stopResponse } = fields as Partial<{
    toolUse: ToolUse;
    message: Message;
    messages: Message[];
    stopResponse: { message: Message };
  }>;
  const last = message ?? messages?.at(-1) ?? stopResponse?.message;
  const calls = (toolUse ? [toolUse] : toolUsesOf(last)).map(({ name, input }) => `${name} ${toPlainJson(input)}`);
  const results = last?.content.flatMap(({ toolResult }): ToolResult[] => (toolResult ? [toolResult] : [])) ?? [];
  return [...(last ? [textOf(last)] : []), ...calls, ...results.map(textOf)].filter(Boolean).join(' ');
}
