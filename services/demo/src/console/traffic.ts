import { randomInt } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from 'hookbus/internal/lifecycle';
import type { AgentClient } from 'hookbus/internal/rpc/client';
import { safeLine } from 'hookbus/internal/terminal';

/** Some are listed twice, and so call more often. */
const TENANTS = ['acme', 'acme', 'acme', 'globex', 'globex', 'initech'];
const DIVISORS = [0, 0, -2, 2, 3, 4, 5, 8];
const MAX_WAITING = 3;
const PAUSE_MS = { min: 300, max: 1500 };

/** Sends one made-up prompt after another until the signal aborts. It leaves a few refunds for a person to approve. */
export async function sendTraffic(client: AgentClient, signal: AbortSignal): Promise<void> {
  for (let count = 0; !signal.aborted; count++) {
    try {
      const wantsRefund = count % 5 === 0 && (await tidyUp(client)) < MAX_WAITING;
      const attributes = { tenant: anyOf(TENANTS), user: `customer-${randomInt(1, 20)}` };
      const request = { prompt: wantsRefund ? refund() : question(), content: [], sessionId: '', attributes };
      for await (const { event } of client.invoke(request, { signal })) if (event?.$case === 'result') break;
    } catch (error) {
      // Such as after someone has disabled a service that the agent requires, which is worth seeing.
      if (!signal.aborted) console.log(safeLine(`A run failed. ${messageOf(error)}`));
    }
    await delay(randomInt(PAUSE_MS.min, PAUSE_MS.max), undefined, { signal }).catch(() => {});
  }
}

function refund(): string {
  return `Please refund my $${randomInt(5, 200)}, with a receipt to customer@example.com.`;
}

function question(): string {
  if (randomInt(4) === 0) return 'My SSN is 123-45-6789. When are you open?';
  return `What is ${randomInt(1, 100)} divided by ${anyOf(DIVISORS)}?`;
}

/** Deletes the conversations that have ended, so that the demo can run for days. Gives the number that are waiting. */
async function tidyUp(client: AgentClient): Promise<number> {
  const { sessions } = await client.listSessions({ pageSize: 0, pageToken: '' });
  // One that a person is answering just now is busy, and goes the next time.
  await Promise.allSettled(sessions.filter(({ paused }) => !paused).map((session) => client.deleteSession(session)));
  return sessions.filter(({ paused }) => paused).length;
}

function anyOf<T>(choices: readonly T[]): T {
  return choices[randomInt(choices.length)] as T;
}
