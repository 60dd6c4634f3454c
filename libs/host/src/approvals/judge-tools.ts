import type { Interrupt, ToolUse } from 'hookbus';
import { BeforeToolCallEvent, BeforeToolsEvent } from 'hookbus';
import type { FieldsOf } from 'hookbus/internal/events';
import type { Fields } from 'hookbus/internal/values';
import type { Cancellation } from '../chain/cancellation.js';
import type { Chain } from '../chain/chain.js';
import type { Fired, Step } from '../chain/firing.js';
import type { Approvals } from './approvals.js';
import { type ParsedInput, type ParseInput, parseCall } from './tool-input.js';

/** How every host judges a batch of tool calls before any of them starts. */

type CallFields = FieldsOf<typeof BeforeToolCallEvent>;

interface Judging {
  readonly chain: Pick<Chain, 'fire' | 'callbacksDone'>;
  readonly approvals: Approvals;
  readonly step: Step;
}

export interface JudgedCall extends Fired<CallFields> {
  /** The call as the callbacks left it. `fields.toolUse` is what the tool's schema made of that. */
  readonly unparsed: ToolUse;
  /** Missing if the call was stopped before its guards, or if its tool has no schema to apply. */
  readonly parsed: ParsedInput | undefined;
}

/** Fires BeforeToolCall. The tool's schema is applied once, after the last callback and before the guards. */
export async function judgeCall(
  { chain, approvals, step }: Judging,
  fields: CallFields,
  parserFor: (fields: CallFields) => ParseInput | undefined,
): Promise<JudgedCall> {
  let unparsed: ToolUse | undefined;
  let parsed: ParsedInput | undefined;
  const beforeGuards = async (left: Readonly<Fields>): Promise<Fields> => {
    const parse = parserFor(left as CallFields);
    if (!parse) return left;
    unparsed = left.toolUse as ToolUse;
    const call = await parseCall(unparsed, parse, approvals.inputs);
    parsed = call.parsed;
    return { ...left, toolUse: call.toolUse };
  };
  const fired = await chain.fire(BeforeToolCallEvent, fields, { step, approvals, beforeGuards });
  return { ...fired, unparsed: unparsed ?? fired.fields.toolUse, parsed };
}

interface BatchCall {
  readonly interrupts: readonly Interrupt[];
  judge(): Promise<void>;
  refuse(cancellation: Cancellation): void;
}

/**
 * Fires BeforeTools and judges each call: one call's callbacks at a time, so that a failure spares the rest, while their
 * guards overlap. The batch must pause if there are `interrupts`, which hold the questions of all guards.
 */
export async function judgeBatch(
  { chain, approvals, step }: Judging,
  fields: FieldsOf<typeof BeforeToolsEvent>,
  calls: readonly BatchCall[],
  stopped: () => unknown,
): Promise<{ cancellation?: Cancellation; interrupts: Interrupt[] }> {
  const before = await chain.fire(BeforeToolsEvent, fields, { step, approvals });
  const { cancellation } = before;
  if (cancellation) {
    for (const call of calls) call.refuse(cancellation);
    return { cancellation, interrupts: [] };
  }
  const judging: Promise<void>[] = [];
  for (const call of calls) {
    if (before.pausedByCallback || stopped()) break;
    judging.push(call.judge());
    await chain.callbacksDone();
  }
  await Promise.all(judging);
  return { interrupts: approvals.questions([before, ...calls].flatMap(({ interrupts }) => interrupts)) };
}
