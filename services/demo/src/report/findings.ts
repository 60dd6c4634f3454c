import { isDeepStrictEqual } from 'node:util';
import { type DeepReadonly, type ToolUse, textOf } from 'hookbus';
import type { CollectedSpan } from 'hookbus/internal/local/spans';
import { paint, safeLine, table } from 'hookbus/internal/terminal';
import { mainChanges } from 'hookbus/internal/waterfall';
import { APPROVAL, type Conversation } from '../converse.js';
import type { AuditEntry } from '../example/hooks/audit.js';
import { tools } from '../example/tools.js';
import { labelled } from './layout.js';

type Line = readonly [label: string, text: string];
type Decision = AuditEntry['decisions'][number];

/** Told from the audit log, which has each model call as the hooks left it: that is what the model was sent. */
export function describeConversation(
  prompt: string,
  conversation: Conversation,
  audit: readonly AuditEntry[],
): string[] {
  const firstModelCall = audit.find(({ sentToModel }) => sentToModel);
  const story = audit.flatMap((entry, index): Line[] => {
    const isRejudged = audit.slice(0, index).some(({ toolUse }) => toolUse?.toolUseId === entry.toolUse?.toolUseId);
    return [
      ...modelInput(entry),
      ...(entry === firstModelCall ? offeredTools(entry) : []),
      ...(isRejudged ? [] : toolCall(entry, audit)),
      ...entry.decisions.flatMap((decision) => veto(decision, entry, conversation)),
    ];
  });
  const { result, pieces } = conversation;
  const lines: Line[] = [
    ['You asked', prompt],
    ...story,
    ['Answer', result.text],
    ['  streamed', `through the privacy worker, in ${pieces} ${pieces === 1 ? 'piece' : 'pieces'}`],
  ];
  return lines.flatMap(([label, text]) => labelled(label, text));
}

function modelInput({ sentToModel }: AuditEntry): Line[] {
  return (sentToModel?.latest.at(-1)?.content ?? []).map(({ text = '', toolResult }) =>
    toolResult ? ['  model read', `${toolResult.status ?? 'success'}: ${textOf(toolResult)}`] : ['Model saw', text],
  );
}

function offeredTools({ sentToModel }: AuditEntry): Line[] {
  const offered = sentToModel?.tools ?? [];
  const hidden = tools.map(({ spec }) => spec.name).filter((name) => !offered.includes(name));
  return [['Tools offered', `${offered.join(', ')}${hidden.length > 0 ? ` (hidden: ${hidden.join(', ')})` : ''}`]];
}

/** The entry has the call as the hooks left it. The next model call has it as the model wrote it. */
function toolCall({ toolUse }: AuditEntry, audit: readonly AuditEntry[]): Line[] {
  if (!toolUse) return [];
  const written = audit
    .flatMap(({ sentToModel }) => sentToModel?.latest[0]?.content ?? [])
    .find((block) => block.toolUse?.toolUseId === toolUse.toolUseId)?.toolUse;
  const called: Line = ['Model called', describeCall(written ?? toolUse)];
  const isRestored = written && !isDeepStrictEqual(written.input, toolUse.input);
  return isRestored ? [called, ['  restored to', describeCall(toolUse)]] : [called];
}

function describeCall({ name, input }: DeepReadonly<ToolUse>): string {
  const values = Object.values(input).map((value) => JSON.stringify(value));
  return `${name}(${values.join(', ')})`;
}

function veto({ service, name, outcome }: Decision, { toolUse }: AuditEntry, { approved }: Conversation): Line[] {
  if (outcome === 'cancelled') return [['  refused by', `${service}/${name}`]];
  const question = approved.find(({ toolUses }) => toolUses.some(({ toolUseId }) => toolUseId === toolUse?.toolUseId));
  if (outcome !== 'interrupted' || !question) return [];
  return [
    ['  paused by', `${service}/${name}: ${question.reasonJson}`],
    ['  answered', `"${APPROVAL}", by the demo itself, standing in for a person`],
  ];
}

/** The order in which the agent called the workers, at the start and the end of the first invocation. */
export function describeUnwinding(spans: readonly CollectedSpan[]): string[] {
  const inOrder = spans.toSorted((a, b) => a.startMs - b.startMs);
  return ['BeforeInvocation', 'AfterInvocation'].map((event) => {
    const firing = inOrder.find(({ name }) => name === event);
    const hops = inOrder.filter(
      ({ parentSpanId, kind, attributes }) =>
        parentSpanId === firing?.spanId && kind === 'client' && attributes['hookbus.kind'] === 'callback',
    );
    return `${paint('bold', event.padEnd(18))}${hops.map(({ name }) => name).join(' → ')}`;
  });
}

/** Who changed, refused or passed what. A callback that changed no more than its notes is left out. */
export function describeAudit(audit: readonly AuditEntry[]): string[] {
  const isNotable = ({ kind, changed }: Decision) => kind === 'guard' || changed.some((field) => field !== 'notes');
  const rows = audit.flatMap(({ event, toolUse, caller, decisions }) =>
    decisions
      .filter((decision) => decision.replica !== undefined && isNotable(decision))
      .map(({ service, name, outcome, reason, changed }) =>
        [
          toolUse ? `${event} ${toolUse.name}` : event,
          String(caller.user),
          `${service}/${name}`,
          reason ? `${outcome}: ${reason}` : `${outcome} ${mainChanges(changed).join(', ')}`,
        ].map(safeLine),
      ),
  );
  return [
    ...table([['EVENT', 'CALLER', 'HOOK', 'DECISION'].map((heading) => paint('dim', heading)), ...rows]),
    paint('dim', `From the ${audit.length} entries that the audit worker printed.`),
  ];
}
