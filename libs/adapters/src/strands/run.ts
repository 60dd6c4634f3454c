import { randomUUID } from 'node:crypto';
import { context as tracing } from '@opentelemetry/api';
import type * as strands from '@strands-agents/sdk';
import type { InvocationResult } from 'hookbus';
import type { FollowUp, Progress } from 'hookbus/host';
import { identifyConversation, identityHeldBy } from 'hookbus/internal/contract';
import { Invocation, type Settings } from 'hookbus/internal/engine';
import { type OpenSpan, openInvocationSpan } from '../open-span.js';
import type { Sender } from './caller.js';
import { identityOf } from './model-terms.js';
import { EMPTY_PAUSE, loadPending, newAnswers } from './pause.js';
import { Transcript } from './transcript.js';

export type PluginSettings = Settings & { readonly name: string; readonly sessionId?: string };

/** The engine's invocation for one run of a Strands agent, and what the plugin keeps beside it. */
export interface Run {
  readonly agent: strands.Agent;
  readonly invocation: Invocation;
  readonly transcript: Transcript;
  /** Whether it goes on from a pause, or follows up a run that may have, so that Strands' state may describe an approver. */
  readonly resumed: boolean;
  readonly signal: AbortSignal;
  readonly span: OpenSpan<InvocationResult>;
  /** Set when a hook has asked for the latest model call to be made again. */
  wantsRetry?: boolean;
  /** Gets the text of a reply as the hooks let it go. */
  onText?: ((text: string) => void) | undefined;
  /** Stops the invocation as an abort does. */
  readonly abandon: () => void;
}

export interface Beginning {
  readonly resumed?: boolean;
  readonly follows?: FollowUp | undefined;
}

/** `sender` is the caller, or the approver if the run goes on from the pause that Strands holds. */
export async function openRun(
  agent: strands.Agent,
  settings: PluginSettings,
  { invocationState, ...sender }: Sender,
  { resumed = false, follows }: Beginning,
): Promise<Run> {
  const { sessionId = agent.sessionId } = settings;
  const context = { agent: settings.name, sessionId, invocationId: randomUUID(), ...sender };
  const transcript = new Transcript(agent);
  transcript.pending = loadPending(agent) ?? (resumed ? EMPTY_PAUSE : undefined);
  const answers = resumed ? newAnswers(agent, transcript.pending?.interrupts ?? []) : undefined;
  const controller = new AbortController();
  const abandon = () => controller.abort(new DOMException('Strands left the invocation.', 'AbortError'));
  const signal = AbortSignal.any([agent.cancelSignal, controller.signal]);

  const { span, instruments } = openInvocationSpan(context, identityOf(agent.model));
  try {
    const onProgress = (event: Progress) => event.type === 'text' && run.onText?.(event.text);
    const start = { conversation: transcript, answers, follows, invocationState, signal, instruments, onProgress };
    const invocation = await tracing.with(span.context, () => Invocation.begin(settings, context, start));
    identifyConversation(invocation.context, identityHeldBy(agent));
    const run: Run = {
      agent,
      invocation,
      transcript,
      resumed: resumed || follows !== undefined,
      signal,
      span,
      abandon,
    };
    return run;
  } catch (error) {
    span.fail(error);
    throw error;
  }
}

/**
 * Resolves with nothing if the step rejects for an abort or a hook's failure. Strands ends an aborted run without an
 * error, and the engine keeps a failure, so that it can be thrown at a place where Strands will pass it on.
 */
export function unlessStopped<T>({ invocation, signal }: Run, step: Promise<T>): Promise<T | undefined> {
  return step.catch((error: unknown) => {
    if (signal.aborted || (invocation.failure && error === invocation.failure)) return undefined;
    throw error;
  });
}

export function throwIfFailed({ invocation }: Run): void {
  if (invocation.failure) throw invocation.failure;
}
