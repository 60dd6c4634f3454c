import type { AgentClient } from 'hookbus/internal/rpc/client';
import type { Interrupt, Session } from 'hookbus/proto/agent';
import PQueue from 'p-queue';
import { codeOf, explain } from './agent-errors.js';
import type { Question } from './contract.js';

const PAGE_SIZE = 1000;
/** Each call to an agent has a connection of its own. */
const READS_AT_ONCE = 8;
const MAX_CONVERSATIONS = 100;
/** For each call. The inbox waits for all agents, so one that hangs would hide the others' questions. */
const PATIENCE_MS = 10_000;

/** The open questions that one agent service shows to this caller, and why any are missing. */
export async function questionsAt(client: AgentClient): Promise<{ questions: Question[]; problems: string[] }> {
  const { paused, unreadable } = await pausedSessions(client);
  const problems = new Set<string>();
  if (unreadable > 0) problems.add(`${unreadable} of its conversations can't be read, and may hold questions.`);
  if (paused.length > MAX_CONVERSATIONS) {
    problems.add(`${paused.length} conversations are waiting. These are the ${MAX_CONVERSATIONS} oldest.`);
  }

  const oldest = paused.sort((a, b) => a.updatedAt.localeCompare(b.updatedAt)).slice(0, MAX_CONVERSATIONS);
  let isSilent = false;
  const reads = oldest.map((session) => async () => {
    if (isSilent) return [];
    return questionsIn(client, session).catch((error: unknown) => {
      const code = codeOf(error);
      isSilent ||= code === 'deadline' || code === 'unreachable';
      // It has been answered or deleted since it was listed.
      const isGone = code === 'not_owner' || code === 'not_found';
      if (!isGone) problems.add(explain(error));
      return [];
    });
  });
  const questions = (await new PQueue({ concurrency: READS_AT_ONCE }).addAll(reads)).flat();
  return { questions, problems: [...problems] };
}

async function pausedSessions(client: AgentClient): Promise<{ paused: Session[]; unreadable: number }> {
  const paused: Session[] = [];
  let unreadable = 0;
  let pageToken = '';
  do {
    const request = { pageSize: PAGE_SIZE, pageToken, pausedOnly: true };
    const page = await client.listSessions(request, { deadline: Date.now() + PATIENCE_MS });
    // An agent of an earlier release lists the others too.
    paused.push(...page.sessions.filter((session) => session.paused));
    unreadable += page.unreadable;
    pageToken = page.nextPageToken;
  } while (pageToken);
  return { paused, unreadable };
}

async function questionsIn(client: AgentClient, session: Session): Promise<Question[]> {
  const questions: Question[] = [];
  const request = { sessionId: session.sessionId, omitTranscript: true };
  for await (const { part } of client.getSession(request, { deadline: Date.now() + PATIENCE_MS })) {
    if (part?.$case === 'interrupt') questions.push(toQuestion(client.address, session, part.value));
  }
  return questions;
}

function toQuestion(address: string, session: Session, interrupt: Interrupt): Question {
  const { id, name, reasonJson, askedBy, toolUses, subAgent, expiresAt } = interrupt;
  return {
    address,
    sessionId: session.sessionId,
    id,
    name,
    reasonJson,
    askedBy: `${askedBy?.service}/${askedBy?.hook}`,
    calls: toolUses,
    subAgent,
    caller: session.owner,
    askedAt: Date.parse(session.updatedAt),
    expiresAt: expiresAt === undefined ? undefined : Date.parse(expiresAt),
  };
}
