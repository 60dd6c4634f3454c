/** Text that was cut inside an emoji ends in half a surrogate pair, and providers refuse the whole request for it. */
export function wellFormed(text: string): string {
  return text.replace(/\p{Surrogate}/gu, '\ufffd');
}
