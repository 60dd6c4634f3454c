const WORDS =
  'the quarterly "revenue" of each region grew while costs fell 12 percent,\nand orders from 2031 stayed flat'.split(
    ' ',
  );

/** Text of about this many bytes, which differs from seed to seed. */
export function prose(seed: number, bytes: number): string {
  const words = [`Item ${seed}:`];
  for (let length = 0, state = seed + 1; length < bytes; length += (words.at(-1) as string).length + 1) {
    state = (state * 48_271) % 2_147_483_647;
    words.push(WORDS[state % WORDS.length] as string);
  }
  return words.join(' ');
}

const MOST_PIECES = 4000;

/** A text as a model streams it: four characters at a time, or more if the text is very long. */
export function piecesOf(text: string): string[] {
  const size = Math.max(4, Math.ceil(text.length / MOST_PIECES));
  return Array.from({ length: Math.ceil(text.length / size) }, (_, index) =>
    text.slice(index * size, (index + 1) * size),
  );
}
