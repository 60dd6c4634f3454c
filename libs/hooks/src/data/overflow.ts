/** Neither Bedrock nor most compatible servers have a code for this: each model family has its own words. */
const OVERFLOW_PHRASES = [
  /(input|prompt) (is )?too (long|large)/i,
  /maximum (context|model|prompt) length/i,
  /(exceed(s|ed)?|(greater|longer) than) (the )?([\w,'-]+ ){0,2}context[ _](limit|length|size|window)/i,
  /context (length|window) (is only|of only|exceeds)/i,
  /context (the )?overflows/i,
  /input token count.{0,40} exceeds/i,
  /exceeded model token limit/i,
  /reduce the length of the messages/i,
  /range of input length should be/i,
  /context[ _](length|size|window)[ _](has been )?exceeded/i,
  /too many (input tokens|total text bytes)/i,
  /input tokens exceeded/i,
];

/** OpenAI and Groq call this a rate limit, but the one request is larger than a whole minute's quota. */
const LARGER_THAN_QUOTA = /request too large for (?!.*on output tokens)/i;

/** Whether a provider has refused a request for its size. `said` is the error's message, with any code of its own. */
export function isOverflow(status: unknown, said: string): boolean {
  if (LARGER_THAN_QUOTA.test(said)) return true;
  if (status === 429 || said.includes('rate_limit')) return false;
  return status === 413 || OVERFLOW_PHRASES.some((phrase) => phrase.test(said));
}
