import type { Generated, ProviderOptions, StreamPart } from './sdk-types.js';

/** A model's stream has no way to take text back. This part stands for that, until `stream-ending.ts` replaces it. */
export const RESET = { type: 'source', sourceType: 'url', id: 'hookbus:reset', url: '' } as const;

/** Makes the parts that a model would have streamed for a reply as the hooks left it. */
export class ShownReply {
  /** What has been shown ahead of the verdict, in blocks that are still open. */
  #text = '';
  #thoughts: string[] = [];

  constructor(private readonly show: (part: StreamPart) => void) {}

  text(delta: string, providerMetadata?: ProviderOptions): void {
    if (this.#text === '') this.show({ type: 'text-start', id: 'live' });
    this.#text += delta;
    this.show({ type: 'text-delta', id: 'live', delta, providerMetadata });
  }

  /** With no text it only keeps the block's place, since providers want reasoning back in its order. */
  reasoning(index: number, delta: string): void {
    const id = `live-${index}`;
    if (this.#thoughts[index] === undefined) this.show({ type: 'reasoning-start', id });
    this.#thoughts[index] = (this.#thoughts[index] ?? '') + delta;
    if (delta) this.show({ type: 'reasoning-delta', id, delta });
  }

  /** Voids all that has been shown. */
  reset(): void {
    if (this.#text === '' && this.#thoughts.length === 0) return;
    if (this.#text !== '') this.show({ type: 'text-end', id: 'live' });
    for (const index of this.#thoughts.keys()) this.show({ type: 'reasoning-end', id: `live-${index}` });
    this.#text = '';
    this.#thoughts = [];
    this.show(RESET);
  }

  /** Shows the rest of the reply. */
  finish({ content, finishReason, usage, providerMetadata, response }: Generated): void {
    const texts = content.filter((part) => part.type === 'text');
    const thoughts = content.filter((part) => part.type === 'reasoning');
    const text = texts.map((part) => part.text).join('');
    const goesOn = this.#thoughts.every((shown, index) => thoughts[index]?.text.startsWith(shown));
    if (!goesOn || !text.startsWith(this.#text)) this.reset();

    const { id, timestamp, modelId } = response ?? {};
    this.show({ type: 'response-metadata', id, timestamp, modelId });
    for (const part of content) {
      if (part.type === 'reasoning') {
        const index = thoughts.indexOf(part);
        this.reasoning(index, part.text.slice(this.#thoughts[index]?.length));
        this.show({ type: 'reasoning-end', id: `live-${index}`, providerMetadata: part.providerMetadata });
      } else if (part.type !== 'text') this.show(part);
      else if (part === texts[0] && text !== '') {
        // The blocks are shown as one, so the details of one among several would be wrong.
        const details = texts.length === 1 ? part.providerMetadata : undefined;
        if (text !== this.#text) this.text(text.slice(this.#text.length), details);
        this.show({ type: 'text-end', id: 'live', providerMetadata: details });
      }
    }
    this.show({ type: 'finish', finishReason, usage, providerMetadata });
  }
}
