import { AgentClient } from 'hookbus/internal/rpc/client';
import { Refusal } from 'hookbus/internal/serving';
import { z } from 'zod';
import { codeOf, explain } from './agent-errors.js';
import type { Answer, Answered, Inbox } from './contract.js';
import { type Methods, method, nothing, shortText } from './method.js';
import type { ConsoleOptions } from './options.js';
import { questionsAt } from './questions.js';
import type { Visitor } from './visitor.js';

const answerSchema = z.strictObject({
  address: shortText,
  sessionId: shortText,
  id: shortText,
  approve: z.boolean(),
});

/** The agent's errors after which it is certain that nothing ran, each with the console's own code. */
const NOT_TAKEN = new Map<string | undefined, Refusal['code']>([
  ['unauthenticated', 'forbidden'],
  ['not_approver', 'forbidden'],
  ['not_owner', 'forbidden'],
  ['unknown_interrupt', 'unknown_interrupt'],
  ['busy', 'unreachable'],
  ['draining', 'draining'],
  ['unreachable', 'unreachable'],
]);

/**
 * The console has no identity of its own at an agent service. It calls with the visitor's proof, so the service's rules
 * for owners and approvers decide, and the hook that asked learns who really answered.
 */
export async function approvalMethods(options: ConsoleOptions): Promise<Pick<Methods, 'inbox' | 'answer'>> {
  const { agents = [], agentTls, attributes = {}, logger } = options;
  const clients = await Promise.all(
    [...new Set(agents)].map((address) => AgentClient.for({ address, tls: agentTls !== undefined, ca: agentTls?.ca })),
  );

  async function inbox(_request: object, { proof }: Visitor): Promise<Inbox> {
    const started = performance.now();
    const found = await Promise.all(
      clients.map(async (client) => {
        const { address } = client;
        try {
          const { questions, problems } = await questionsAt(client.onBehalfOf(proof));
          return { questions, problems: problems.map((message) => ({ address, message, needsToken: false })) };
        } catch (error) {
          const needsToken = codeOf(error) === 'unauthenticated';
          return { questions: [], problems: [{ address, message: explain(error), needsToken }] };
        }
      }),
    );
    const never = Number.MAX_SAFE_INTEGER;
    return {
      questions: found
        .flatMap(({ questions }) => questions)
        .sort((a, b) => (a.expiresAt ?? never) - (b.expiresAt ?? never) || a.askedAt - b.askedAt),
      problems: found.flatMap(({ problems }) => problems),
      tookMs: performance.now() - started,
    };
  }

  /** It goes on if the page is closed, since hanging up on the service would abort the run that was just approved. */
  async function answer({ address, sessionId, id, approve }: Answer, { name, proof }: Visitor): Promise<Answered> {
    // A visitor's token goes only to the services that the console was started with.
    const client = clients.find((known) => known.address === address);
    if (!client) throw new Refusal('not_found', 'The console knows no such agent. Reload the page.');
    const answers = [{ interruptId: id, value: { $case: 'json' as const, value: String(approve) } }];
    const refusers = new Set<string>();
    let hasStarted = false;
    try {
      for await (const { event } of client.onBehalfOf(proof).resume({ sessionId, answers, attributes }, {})) {
        hasStarted = true;
        const refuser = event?.$case === 'toolResult' && event.value.cancelledBy;
        if (refuser) refusers.add(`${refuser.service}/${refuser.hook}`);
        if (event?.$case !== 'result') continue;
        const { stopReason, interrupts, withheld } = event.value;
        logger?.info({ agent: address, question: id, by: name, stopReason }, approve ? 'approved' : 'declined');
        return { stopReason, questionsLeft: interrupts.length, refusedBy: withheld ? null : [...refusers] };
      }
      throw new Error('The agent ended the call with no result. Check its log.');
    } catch (error) {
      const code = codeOf(error);
      logger?.warn({ agent: address, question: id, by: name, approve, code }, 'An answer failed');
      const refusal = code === 'invalid_input' && !hasStarted ? code : NOT_TAKEN.get(code);
      if (refusal) throw new Refusal(refusal, explain(error));
      throw new Refusal('unreachable', `Your answer may have taken effect, and tools may have run. ${explain(error)}`);
    }
  }

  return { inbox: method('approve', nothing, inbox), answer: method('approve', answerSchema, answer) };
}
