import { randomUUID } from 'node:crypto';
import type { InvocationContext, Message } from 'hookbus';
import {
  checkArgument,
  idSchema,
  readInput,
  readOnlySchema,
  readRunOptions,
  type Settings,
} from 'hookbus/internal/engine';
import { nameSchema } from 'hookbus/internal/setup';
import { anyObject, type Fields } from 'hookbus/internal/values';
import type { MessageList, StepsRequest_Begin } from 'hookbus/proto/host';
import type { Bookmarks } from './bookmarks.js';
import type { Senders } from './senders.js';
import { SharedConversation } from './shared-conversation.js';
import { readJson } from './wire.js';

/** What all the streams of a service share. */
export interface Engine {
  readonly settings: Settings;
  readonly bookmarks: Bookmarks;
  readonly senders: Senders;
}

/** A `begin`, read and checked. */
export interface Opening {
  readonly settings: Settings;
  readonly context: InvocationContext;
  readonly conversation: SharedConversation;
  /** Whose bookmarks these are. */
  readonly holder: string;
  readonly input: Message[];
  readonly answers: Fields | undefined;
  readonly invocationState: Fields | undefined;
  readonly streams: boolean;
  readonly modelId: string;
}

export function readOpening(
  { settings, bookmarks, senders }: Engine,
  proved: string | undefined,
  begin: StepsRequest_Begin,
  history: MessageList | undefined,
): Opening {
  const { readOnly, streams } = begin;
  const agent = begin.agent || 'agent';
  const sessionId = begin.sessionId || randomUUID();
  const invocationId = begin.invocationId || randomUUID();
  const answers = readJson<Fields>('answers', begin.answers);
  checkArgument('agent', nameSchema, agent);
  checkArgument('session_id', idSchema, sessionId);
  checkArgument('invocation_id', idSchema, invocationId);
  checkArgument('read_only', readOnlySchema, readOnly);
  checkArgument('answers', anyObject.optional(), answers);
  const input = readInput(readJson('input', `[${begin.input.join()}]`) ?? []);
  const { attributes, identity, invocationState } = readRunOptions(
    {
      identity: begin.identity || undefined,
      attributes: readJson('attributes', begin.attributes),
      invocationState: readJson('invocation_state', begin.invocationState),
    },
    false,
  );

  const holder = JSON.stringify([proved, agent, begin.sessionId]);
  const conversation = begin.bookmark ? bookmarks.take(holder, begin.bookmark) : new SharedConversation();
  conversation.restore(begin);
  if (history) conversation.edit(history);
  const sender = senders.admit(proved, { attributes, ...(identity && { identity }) }, conversation.own.pending);
  return {
    settings: {
      ...settings,
      maxFollowUps: begin.takesFollowUps ? settings.maxFollowUps : 0,
      limits: Object.keys(readOnly).length > 0 ? { readOnly } : undefined,
    },
    context: { agent, sessionId, invocationId, ...sender },
    conversation,
    holder,
    input,
    answers,
    invocationState,
    streams,
    modelId: begin.modelId || 'unknown',
  };
}
