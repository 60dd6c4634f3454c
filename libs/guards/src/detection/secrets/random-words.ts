import { type Rule, regex, spanOf, valueSpanOf, withSharedHint } from '../rule.js';
import { isDescriptive, isPublic } from './names.js';
import { isUuid, looksGenerated, looksRandom } from './values.js';

const OBJECT_ID = /^(?:pk|cs|id|req|msg|resp|call|toolu|chatcmpl|file|run|user|org|evt|sha\d*)[_-]/i;
const SECRET_PREFIX = /(?:^|[_-])(?:sk|pat|live)_$|^sk-$/;
/** These say less, so the random part must be longer. A stage or a version counts only after a service's name. */
const TOKEN_PREFIX =
  /(?:^|[_-])(?:sk|pat|live|secret|tok|token|pri|priv|api|apikey|key|oauth|access)[_-]|_(?:test|prod|sandbox|v\d)_/i;
const NOT_SECRET_THOUGH_RANDOM =
  /hash|sum|digest|integrity|etag|nonce|cursor|pub|cert|page|sheet|folder|doc|drive|addr|contract|cid|image|data|alpha|char|digit|base\d|table|sig|hex|uid|guid|expected/i;

/** Random words of no known service, which something weaker than a label gives away. */
export const RANDOM_WORDS: Rule[] = withSharedHint([
  {
    label: 'SECRET',
    hint: /[_-][\w-]{20}/,
    // Most services now write a token as a short prefix and a long random part. The ids of objects are shorter.
    pattern:
      /(?<![\w+/.-])(?<prefix>[A-Za-z][A-Za-z\d]{1,15}[_-](?:[a-z\d]{1,8}[_-]){0,2})(?<random>[\w-]{20,512}={0,2})(?![\w+/=-]|\.\w)/g,
    read(match) {
      const { prefix = '', random = '' } = match.groups ?? {};
      return isToken(prefix, random) ? [spanOf(match)] : [];
    },
  },
  {
    label: 'SECRET',
    hint: /(?:secret|token|key|private|access)[-=: ]{1,9}[\w+/-]{16}/i,
    // A word such as "secret" just before it, in no syntax at all. In "secret-store-" and a hash, it is about the store.
    pattern: regex('g')`
      (?=[SsTtKk][EeOo]|PR|AC)(?<=(?<before>[^]{0,8}))(?<word>[Ss]ecret|SECRET|[Tt]oken|TOKEN|[Kk]ey|KEY|PRIVATE|ACCESS)(?<link>[-=]| {1,4}(?:[:=] {0,4})?)
      (?![a-z]{3,12}[_/-]|\d{4}-\d\d-)(?<value>[A-Za-z\d][\w+/-]{15}[\w+/-]*={0,2})(?![\w+/=(-]|\.\w)`,
    read(match) {
      const { before = '', word = '', link, value = '' } = match.groups ?? {};
      // "Key" is also the word for what names a row or a cache's entry.
      const isWeak = /key/i.test(word) && !/(?:api|secret|private|access)[ _-]?$/i.test(before);
      const isName = isPublic(before + word) || (link === '-' && before.includes('/'));
      const isId =
        isWeak &&
        (word === 'KEY' ? /(?:PRIMARY|UNIQUE|FOREIGN) $/.test(before) : isUuid(value) || !looksGenerated(value));
      const isSecret = /\d/.test(value) && looksRandom(value);
      return isSecret && !isName && !isId ? [valueSpanOf(match)] : [];
    },
  },
  {
    label: 'SECRET',
    hint: /[=:] ?["']?[\w-]{32}/,
    // In an env file and in code, a service's name is often all the label that its key has.
    pattern: regex('gm')`
      (?<=^["+]?|[\t ])(?<name>[A-Za-z]\w{1,63})(?:=["']?| :?= ["']|(?<=[A-Z]{2}): ["']?)
      (?<value>[A-Za-z\d][\w-]{31,127})(?=["'\s]|$)`,
    read(match) {
      const { name = '', value = '' } = match.groups ?? {};
      const isOther = isDescriptive(name) || isPublic(name) || NOT_SECRET_THOUGH_RANDOM.test(name);
      // Code also assigns alphabets and long names, which an env file doesn't.
      const isKey = /^\w+=["']?[A-Za-z\d]+$/.test(match[0]) ? looksGenerated(value) : isShuffled(value);
      return isKey && !isOther && !OBJECT_ID.test(value) ? [valueSpanOf(match)] : [];
    },
  },
]);

function isToken(prefix: string, random: string): boolean {
  if (OBJECT_ID.test(prefix) || isPublic(prefix)) return false;
  // Names of files, pods and functions have several parts too.
  if (/[_-]/.test(random)) return TOKEN_PREFIX.test(prefix) && random.length >= 30 && isShuffled(random);
  if (SECRET_PREFIX.test(prefix)) return looksRandom(random);
  if (prefix.endsWith('_') && TOKEN_PREFIX.test(prefix))
    return random.length >= 24 && /\d/.test(random) && looksRandom(random);
  return random.length >= 32 && random.length <= 128 && !random.endsWith('=') && looksGenerated(random);
}

/** Small letters, capitals and digits take turns far more often than they do in a name or an alphabet. */
function isShuffled(value: string): boolean {
  const sample = value.slice(0, 200);
  return looksGenerated(sample) && (sample.match(/[a-z]+|[A-Z]+|\d+/g)?.length ?? 0) > sample.length * 0.4;
}
