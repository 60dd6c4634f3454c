import type { Interrupt, ToolUse } from 'hookbus';
import { safeText } from 'hookbus/internal/terminal';
import { type Fields, isPlainObject, toPlainJson } from 'hookbus/internal/values';
import type { Incoming, Peer } from '../peer.js';
import { TimedOut } from '../peer.js';

const MAX_TIMER_MS = 2 ** 31 - 1;

/** `approve` is required and has no default, as some clients accept an empty form without showing it. */
const FORM = {
  type: 'object',
  properties: {
    approve: { type: 'boolean', title: 'Allow this call' },
    answer: { type: 'string', title: 'Answer', description: 'Only if the question asks for more than yes or no' },
  },
  required: ['approve'],
};

/** A question got no answer. The message is for the client. */
export class Unanswered extends Error {
  constructor(reason: string) {
    super(`The tool was not run: it needs a person's approval, and ${reason}.`);
  }
}

/** Puts hooks' questions to the client's user, as elicitations. */
export class Questions {
  readonly #canAsk: boolean;

  constructor(
    private readonly client: Peer,
    capabilities: unknown,
  ) {
    const elicitation = isPlainObject(capabilities) && capabilities.elicitation;
    // An empty capability stands for forms.
    this.#canAsk = isPlainObject(elicitation) && ('form' in elicitation || !('url' in elicitation));
  }

  /** Resolves with the answers by id. After a no, it asks nothing more. */
  async ask(interrupts: readonly Interrupt[], call: ToolUse, request: Incoming): Promise<Fields> {
    if (!this.#canAsk) throw new Unanswered("this MCP client can't ask for one. Use a client with elicitation");
    const answers: Fields = {};
    for (const question of interrupts) {
      answers[question.id] = await this.#askOne(question, question.toolUse ?? call, request);
      if (answers[question.id] === 'no') break;
    }
    return answers;
  }

  async #askOne(question: Interrupt, call: ToolUse, { id: relatedRequestId, signal }: Incoming): Promise<unknown> {
    const { id, name, reason, service, hook, expiresAt } = question;
    const params = {
      message: describe(question, call),
      requestedSchema: FORM,
      _meta: { 'hookbus/interrupt': { id, name, reason, service, hook, expiresAt } },
    };
    const timeoutMs = expiresAt && Math.min(Math.max(expiresAt - Date.now(), 1), MAX_TIMER_MS);
    const { action, content } = await this.client
      .request('elicitation/create', params, { signal, timeoutMs, relatedRequestId })
      .catch((error: unknown) => {
        signal.throwIfAborted();
        throw new Unanswered(error instanceof TimedOut ? 'the request for it expired' : 'the client failed to ask');
      });
    // Unlike `false`, a "no" also binds a callback that doesn't read its answer.
    if (action !== 'accept' || !isPlainObject(content) || content.approve !== true) return 'no';
    return (typeof content.answer === 'string' && content.answer.trim()) || true;
  }
}

/** It shows the whole input, since that is what the answer holds for. */
function describe({ name, reason, service }: Interrupt, call: ToolUse): string {
  const why = isPlainObject(reason) && typeof reason.message === 'string' ? reason.message : (reason ?? name);
  const text = typeof why === 'string' ? why : `${name} ${toPlainJson(why)}`;
  return safeText(`${service} asks: ${text}\n\nTool: ${call.name}\nInput: ${toPlainJson(call.input)}`);
}
