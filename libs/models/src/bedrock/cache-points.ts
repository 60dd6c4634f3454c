import type { ContentBlock, Message } from 'hookbus';

/** Bedrock's limit for a request, counting those after the tools and the system prompt. */
export const MAX_CACHE_POINTS = 4;

export type CacheOption = boolean | '5m' | '1h';

export function cachePointFor(cache: CacheOption | undefined): ContentBlock | undefined {
  return cache ? { cachePoint: { type: 'default', ...(cache !== true && { ttl: cache }) } } : undefined;
}

/** Keeps only the newest cache points that a conversation holds, and only where they follow some content. */
export function withCachePoints(messages: readonly Message[], most: number): Message[] {
  const mayStand = (block: ContentBlock, index: number, content: readonly ContentBlock[]) => {
    const previous = content[index - 1];
    return block.cachePoint && previous && !previous.cachePoint && !previous.reasoningContent;
  };
  let surplus = messages.flatMap(({ content }) => content.filter(mayStand)).length - most;
  return messages.map(({ role, content }) => ({
    role,
    content: content.filter((block, index) => !block.cachePoint || (mayStand(block, index, content) && surplus-- <= 0)),
  }));
}
