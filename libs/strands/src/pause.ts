import { randomUUID } from 'node:crypto';
import type * as strands from '@strands-agents/sdk';
import type { Interrupt, InvocationContext, Pending } from 'hookbus';
import { type Answer, decodeJson, encodeJson, pendingSchema } from 'hookbus/host';
import { z } from 'zod';

/** Approvals as Strands interrupts. What is pending lives in `appState`, so Strands' sessions store it. */

/** The `reason` of a Strands interrupt that a hook raised. */
export type Question = Omit<Interrupt, 'id' | 'fingerprint'>;

const STATE_KEY = 'hookbus:pending';

// A pause by Strands' own hooks has no questions of ours, but its hidden tools must stay hidden.
const storedSchema = pendingSchema.extend({ interrupts: z.array(pendingSchema.shape.interrupts.element) });

const snapshotSchema = z.object({
  interrupts: z.record(z.string(), z.object({ name: z.string() })),
  resumeResponses: z
    .array(z.object({ interruptResponse: z.object({ interruptId: z.string(), response: z.unknown() }) }))
    .default([]),
  pendingToolExecution: z.object({ completedToolResults: z.record(z.string(), z.unknown()) }).optional(),
});

function snapshotOf(agent: strands.Agent): z.infer<typeof snapshotSchema> {
  return snapshotSchema.parse(agent.takeSnapshot({ include: ['interrupts'] }).data.interrupts);
}

/** The calls of the paused batch that have their results already. Missing when Strands holds no paused batch. */
export function finishedCalls(agent: strands.Agent): string[] | undefined {
  const paused = snapshotOf(agent).pendingToolExecution;
  return paused && Object.keys(paused.completedToolResults);
}

export function loadPending({ appState }: strands.Agent): Pending | undefined {
  const stored = appState.get(STATE_KEY);
  return typeof stored === 'string' ? storedSchema.parse(decodeJson(stored)) : undefined;
}

export function storePending({ appState }: strands.Agent, pending: Pending | undefined): void {
  if (pending) appState.set(STATE_KEY, encodeJson(pending));
  else appState.delete(STATE_KEY);
}

/** Only what this very caller answered. Strands also remembers answers whose invocation was refused. */
export function newAnswers(agent: strands.Agent, asked: readonly Interrupt[], context: InvocationContext): Answer[] {
  const { attributes, identity } = context;
  const { interrupts, resumeResponses } = snapshotOf(agent);
  return resumeResponses.flatMap(({ interruptResponse: { interruptId, response: value } }) =>
    asked
      .filter((interrupt) => strandsName(interrupt) === interrupts[interruptId]?.name)
      .map(({ name, fingerprint }) => ({ name, fingerprint, value, attributes, ...(identity && { identity }) })),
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

/** Strands tells interrupts apart by name alone. */
function strandsName({ name, id }: Interrupt): string {
  return `${name}:${id}`;
}
