import { createHmac } from 'node:crypto';

/** 32 characters, without those that are easily taken for each other. Twelve of them make 60 bits. */
const ALPHABET = 'abcdefghijkmnpqrstuvwxyz23456789';
const ID_LENGTH = 12;
const MAX_LABEL_LENGTH = 32;
export const MAX_TOKEN_LENGTH = MAX_LABEL_LENGTH + ID_LENGTH + '[_]'.length;

/** Anything that looks like a token, whoever made it. The group makes `split` keep the tokens, at the odd places. */
export const TOKEN = new RegExp(`(\\[[A-Z\\d_]{1,${MAX_LABEL_LENGTH}}_[a-z\\d]{${ID_LENGTH}}\\])`);

/** A token such as `[EMAIL_k3f9a2x7m4qd]`. Without the key, it says nothing about the value but its kind. */
export function tokenFor(key: string, label: string, value: string): string {
  // UTF-8 would make one value of two that differ in a lone surrogate.
  const digest = createHmac('sha256', key).update(value, 'utf16le').digest();
  const id = Array.from(digest.subarray(0, ID_LENGTH), (byte) => ALPHABET[byte % ALPHABET.length]).join('');
  const words = label.toUpperCase().match(/[A-Z\d]+/g) ?? ['VALUE'];
  return `[${words.join('_').slice(0, MAX_LABEL_LENGTH)}_${id}]`;
}
