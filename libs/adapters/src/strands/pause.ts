import { randomUUID } from 'node:crypto';
import * as strands from '@strands-agents/sdk';
import type { Interrupt, Pending } from 'hookbus';
import { openQuestions } from 'hookbus/internal/contract';
import { storedPauseSchema } from 'hookbus/internal/engine';
import { decodeJson, encodeJson, type Fields, MAX_STORED_VALUES } from 'hookbus/internal/values';
import { z } from 'zod';

/** Approvals as Strands interrupts. What is pending lives in `appState`, so Strands' sessions store it. */

/** The `reason` of a Strands interrupt that a hook raised. */
export type Question = Omit<Interrupt, 'id' | 'fingerprint'>;

const STATE_KEY = 'hookbus:pause';
/** Where 0.1.0 keeps its pause. */
const OLD_KEY = 'hookbus:pending';
/** A pause with no caller, in which every tool is hidden. It stands in for one of which the plugin has no record. */
export const EMPTY_PAUSE: Pending = { interrupts: [], answers: [], offeredTools: [], unreadableInputs: {} };
/** What 0.1.0 finds in place of a newer pause. It can't honour such a pause, so it must run nothing. */
const RUNS_NOTHING = encodeJson(EMPTY_PAUSE);

const snapshotSchema = z.object({
  interrupts: z.record(z.string(), z.object({ name: z.string(), response: z.unknown().optional() })),
  resumeResponses: z
    .array(z.object({ interruptResponse: z.object({ interruptId: z.string(), response: z.unknown() }) }))
    .default([]),
  pendingToolExecution: z
    .object({ assistantMessageData: z.unknown(), completedToolResults: z.record(z.string(), z.unknown()) })
    .optional(),
});

function snapshotOf(agent: strands.Agent): z.infer<typeof snapshotSchema> {
  return snapshotSchema.parse(agent.takeSnapshot({ include: ['interrupts'] }).data.interrupts);
}

function editInterrupts(agent: strands.Agent, edit: (state: Fields) => Fields): void {
  const snapshot = agent.takeSnapshot({ include: ['interrupts'] });
  const interrupts = edit(snapshot.data.interrupts as Fields) as strands.JSONValue;
  agent.loadSnapshot({ ...snapshot, data: { interrupts } });
}

/** Strands keeps the answers of the last resume. They are dropped, so that any that it holds are those of this call. */
export function forgetAnswers(agent: strands.Agent): void {
  editInterrupts(agent, ({ resumeResponses: _used, ...state }) => state);
}

/** The calls of the paused batch that have their results already. Missing when Strands holds no paused batch. */
export function finishedCalls(agent: strands.Agent): string[] | undefined {
  const paused = snapshotOf(agent).pendingToolExecution;
  return paused && Object.keys(paused.completedToolResults);
}

export function loadPending({ appState }: strands.Agent): Pending | undefined {
  const old = appState.get(OLD_KEY);
  const stored = old === RUNS_NOTHING ? appState.get(STATE_KEY) : old;
  return typeof stored === 'string'
    ? storedPauseSchema.parse(decodeJson(stored, undefined, MAX_STORED_VALUES))
    : undefined;
}

export function storePending({ appState }: strands.Agent, pending: Pending | undefined): void {
  if (pending) {
    appState.set(STATE_KEY, encodeJson(pending));
    appState.set(OLD_KEY, RUNS_NOTHING);
  } else for (const key of [STATE_KEY, OLD_KEY]) appState.delete(key);
}

/** By our ids, only what this very call answered. Strands also remembers answers whose invocation was refused. */
export function newAnswers(agent: strands.Agent, asked: readonly Interrupt[]): Fields {
  const { interrupts, resumeResponses } = snapshotOf(agent);
  return Object.fromEntries(
    resumeResponses.flatMap(({ interruptResponse: { interruptId, response } }) =>
      asked
        .filter((interrupt) => strandsName(interrupt) === interrupts[interruptId]?.name)
        .map(({ id }) => [id, response]),
    ),
  );
}

/** Registers a question with Strands, and returns the error that pauses the run when it is thrown. */
export function ask(event: strands.BeforeToolsEvent, interrupt: Interrupt): { interrupt: Interrupt; pause: unknown } {
  const { id: _id, fingerprint: _fingerprint, ...question } = interrupt;
  try {
    event.interrupt({ name: strandsName(interrupt), reason: question as strands.JSONValue });
  } catch (pause) {
    return { interrupt, pause };
  }
  // Strands holds an answer under this name that doesn't count, and would never list the question again.
  return ask(event, { ...interrupt, id: randomUUID() });
}

/** Takes a question off Strands' list, which would otherwise show it until it is answered. */
export function withdraw(event: strands.BeforeToolsEvent, interrupt: Interrupt): void {
  try {
    event.interrupt({ name: strandsName(interrupt) });
  } catch (pause) {
    for (const listed of (pause as { interrupts: { response?: unknown }[] }).interrupts) listed.response = null;
  }
}

/**
 * Strands takes no prompt during a pause. So when a prompt comes and every question has expired, this ends its pause.
 * Ours stays stored, so that the engine answers the calls as declined.
 */
export function endExpiredPause(agent: strands.Agent): void {
  const pending = loadPending(agent);
  if (!pending?.interrupts.length || openQuestions(pending).length > 0) return;
  const { interrupts, resumeResponses, pendingToolExecution: paused } = snapshotOf(agent);
  if (resumeResponses.length > 0) return;
  const ours = pending.interrupts.map(strandsName);
  const othersWait = Object.values(interrupts).some(
    ({ name, response }) => response === undefined && !ours.includes(name),
  );
  if (!paused || othersWait || Object.keys(paused.completedToolResults).length > 0) return;

  editInterrupts(agent, () => ({ interrupts: {}, activated: false }));
  agent.messages.push(strands.Message.fromMessageData(paused.assistantMessageData as strands.MessageData));
}

/** Strands tells interrupts apart by name alone. */
function strandsName({ name, id }: Interrupt): string {
  return `${name}:${id}`;
}
