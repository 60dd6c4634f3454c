/** The model's answer to an order. It holds a secret that no client may see, and that no one chunk gives away. */

/** Each is long enough not to turn up in an id by chance. */
export const SECRET_PARTS = ['ZQX7WVK9', 'JPF3MHD5', 'TBG8RNC2'] as const;
export const SECRET = SECRET_PARTS.join('');
export const MASK = '[SECRET]';

export function chunksOfAnswer(order: string): string[] {
  const [first, second, third] = SECRET_PARTS;
  return [`Done with ${order}, `, `by the key ${first}`, second, `${third} and `, 'no other.'];
}

/** What the client must read, and the conversation hold. */
export function answerTo(order: string): string {
  return chunksOfAnswer(order).join('').replace(SECRET, MASK);
}
