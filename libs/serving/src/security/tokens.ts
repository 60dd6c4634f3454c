import { createHash, timingSafeEqual } from 'node:crypto';
import { SetupError } from 'hookbus';
import { isPlainObject } from 'hookbus/internal/values';
import { identitySchema } from './options.js';
import { readSecret } from './read-secret.js';

const TOKEN = /^[\x21-\x7e]{16,4096}$/;

/** Finds whose token this is. */
export type TokenOwner = (token: string) => string | undefined;

/** No error quotes the file, not even a key: one that is written the wrong way round has tokens for keys. */
export async function readTokens(file: string): Promise<TokenOwner> {
  const faulty = (fault: string) => new SetupError(`The tokens file ${file} can't be used: ${fault}.`);
  // Some editors start a file with a byte order mark.
  const text = (await readSecret('the tokens file', file)).replace(/^\uFEFF/, '');
  const { value: byIdentity, line } = tryParse(text);
  if (!isPlainObject(byIdentity)) {
    const where = line ? `, from line ${line} on` : '';
    throw faulty(`it is no JSON object${where}. Write it as {"IDENTITY": "TOKEN"}, in UTF-8 and with no comments`);
  }
  const repeat = repeatedEntry(text);
  if (repeat)
    throw faulty(`entries ${repeat.join(' and ')} name one identity. Give it a list: {"IDENTITY": ["TOKEN", "TOKEN"]}`);

  const known: { identity: string; digest: Buffer }[] = [];
  const seen = new Set<string>();
  for (const [index, [identity, tokens]] of Object.entries(byIdentity).entries()) {
    const entry = `entry ${index + 1}`;
    if (!identitySchema.safeParse(identity).success)
      throw faulty(`${entry} needs a name of 1 to 512 printable characters`);
    for (const token of [tokens].flat()) {
      if (typeof token !== 'string' || !TOKEN.test(token)) {
        throw faulty(`${entry} needs a token of 16 to 4,096 ASCII characters and no space. Use "openssl rand -hex 32"`);
      }
      if (seen.has(token)) throw faulty(`${entry} repeats a token. Give each identity its own`);
      seen.add(token);
      known.push({ identity, digest: digestOf(token) });
    }
  }
  if (known.length === 0) throw faulty('it holds no token. Add one for each caller');

  // Digests are of one length, and all are compared, so the time taken tells nothing about any token.
  return (token) => {
    const given = digestOf(token);
    return known.filter(({ digest }) => timingSafeEqual(digest, given))[0]?.identity;
  };
}

/** The numbers of two entries with one key, of which `JSON.parse` would keep only the last. */
function repeatedEntry(json: string): [number, number] | undefined {
  const keys = [...json.matchAll(/("(?:\\.|[^"\\])*")(\s*:)?/g)].filter(([, , colon]) => colon);
  const numbers = new Map<unknown, number>();
  for (const [, quoted = ''] of keys) {
    const key: unknown = JSON.parse(quoted);
    const earlier = numbers.get(key);
    if (earlier) return [earlier, numbers.size + 1];
    numbers.set(key, numbers.size + 1);
  }
  return undefined;
}

function digestOf(token: string): Buffer {
  return createHash('sha256').update(token).digest();
}

/** Of the parser's message only the position is used, as the rest may quote a token. */
function tryParse(text: string): { value?: unknown; line?: number } {
  try {
    return { value: JSON.parse(text) as unknown };
  } catch (error) {
    const position = /at position (\d+)/.exec(String(error))?.[1];
    return position ? { line: text.slice(0, Number(position)).split('\n').length } : {};
  }
}
