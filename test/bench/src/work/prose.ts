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
