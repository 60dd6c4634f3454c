import { setTimeout as delay } from 'node:timers/promises';
import { Agent } from 'hookbus/agent';
import type { Model } from 'hookbus/models';
import type { Way } from './way.js';

/** 50 tokens a second. */
export const TOKEN_MS = 20;

/** Both times count from the call to `stream`. */
export interface Streamed {
  readonly firstMs: number;
  readonly endMs: number;
  /** All that the caller read. */
  readonly text: string;
}

export async function streamReply({ bus }: Way, tokens: readonly string[]): Promise<Streamed> {
  const model: Model = {
    modelId: 'steady',
    provider: 'bench',
    async generate(_request, { onText }) {
      // On a timetable, as a real model doesn't slow down when this process is busy.
      const began = performance.now();
      for (const [index, token] of tokens.entries()) {
        const early = began + (index + 1) * TOKEN_MS - performance.now();
        if (early > 0) await delay(early);
        onText(token);
      }
      return { message: { role: 'assistant', content: [{ text: tokens.join('') }] }, stopReason: 'end_turn' };
    },
  };

  const started = performance.now();
  let [firstMs, text] = [0, ''];
  for await (const event of new Agent({ model, bus }).stream('Where is my parcel?')) {
    if (event.type !== 'text') continue;
    firstMs ||= performance.now() - started;
    text += event.text;
  }
  return { firstMs, endMs: performance.now() - started, text };
}
