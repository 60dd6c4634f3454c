import type { Decision, Message } from 'hookbus';
import { type Fired, runTextStream, type SingleEvent, textBlocksOf, withTextBlocks } from 'hookbus/internal/chain';
import type { Hook } from 'hookbus/internal/contract';
import type { Fields } from 'hookbus/internal/values';

type StopResponse = { readonly message: Message };

export function textsOfReply({ stopResponse }: Readonly<Fields>): string[] {
  return stopResponse ? textBlocksOf((stopResponse as StopResponse).message) : [];
}

/**
 * Gives an AfterModelCall event as stream hooks would have left it. The model's chunks are not recorded, so each block of
 * text is one piece, as it is when nobody streams.
 */
export async function judgeReplyText(
  hooks: readonly Hook[],
  event: SingleEvent,
): Promise<{ fired: Fired; decisions: Decision[] }> {
  let { fields } = event;
  const decisions: Decision[] = [];
  const texts: string[] = [];
  for (const text of textsOfReply(fields)) {
    const { failure, cancellation, ...run } = await runTextStream(hooks, [text], { ...event, fields });
    fields = { ...fields, ...run.state };
    decisions.push(...run.decisions);
    if (failure ?? cancellation)
      return { fired: { fields, failure, cancellation, writers: {}, interrupts: [] }, decisions };
    texts.push(run.released.join(''));
  }
  const given = fields.stopResponse as StopResponse | undefined;
  const stopResponse = given && { ...given, message: withTextBlocks(given.message, texts) };
  return { fired: { fields: { ...fields, stopResponse }, writers: {}, interrupts: [] }, decisions };
}
