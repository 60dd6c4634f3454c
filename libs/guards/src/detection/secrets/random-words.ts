import { type Rule, regex, spanOf, valueSpanOf } from '../rule.js';
import { isDescriptive, isPublic } from './names.js';
import { looksGenerated, looksRandom } from './values.js';

export const LONG_WORD = /[\w.~+/=$-]{14}|eyJ/;

const OBJECT_ID = /^(?:pk|cs|id|req|msg|resp|call|toolu|chatcmpl|file|run|user|org|evt|sha\d*)[_-]/i;
const SECRET_PREFIX = /(?:^|[_-])(?:sk|pat|live)_$|^sk-$/;
const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;
const NOT_SECRET_THOUGH_RANDOM =
  /hash|sum|digest|integrity|etag|nonce|cursor|pub|cert|page|sheet|folder|doc|drive|addr|contract|cid|image|data/i;

/** Random words of no known service, which something weaker than a label gives away. */
export const RANDOM_WORDS: Rule[] = [
  {
    label: 'SECRET',
    hint: LONG_WORD,
    // Most services now write a token as a short prefix and a long random part. The ids of objects are shorter.
    pattern:
      /(?<![\w+/.-])(?<prefix>(?:[A-Za-z]{2,8}[_-](?:[a-z\d]{1,8}[_-]){0,2}))(?<random>[A-Za-z\d]{20,128})(?![\w+/=-]|\.\w)/g,
    read(match) {
      const { prefix = '', random = '' } = match.groups ?? {};
      const isToken = SECRET_PREFIX.test(prefix) ? looksRandom(random) : random.length >= 32 && looksGenerated(random);
      return isToken && !OBJECT_ID.test(prefix) ? [spanOf(match)] : [];
    },
  },
  {
    label: 'SECRET',
    hint: LONG_WORD,
    // A word such as "secret" just before it, in no syntax at all. In "secret-store-" and a hash, it is about the store.
    pattern: regex('g')`
      (?<=(?<before>[^]{0,8}))(?<word>[Ss]ecret|SECRET|[Tt]oken|TOKEN|[Kk]ey|KEY|PRIVATE|ACCESS)(?<link>[-=]| {1,4}(?:[:=] {0,4})?)
      (?![a-z]{3,12}[_/-]|\d{4}-\d\d-)(?<value>[A-Za-z\d][\w+/-]{15}[\w+/-]*={0,2})(?![\w+/=(-]|\.\w)`,
    read(match) {
      const { before = '', word = '', link, value = '' } = match.groups ?? {};
      // "Key" is also the word for what names a row or a cache's entry.
      const isWeak = /key/i.test(word) && !/(?:api|secret|private|access)[ _-]?$/i.test(before);
      const isName = isPublic(before + word) || (link === '-' && before.includes('/'));
      const isId =
        isWeak &&
        (word === 'KEY' ? /(?:PRIMARY|UNIQUE|FOREIGN) $/.test(before) : UUID.test(value) || !looksGenerated(value));
      const isSecret = /\d/.test(value) && looksRandom(value);
      return isSecret && !isName && !isId ? [valueSpanOf(match)] : [];
    },
  },
  {
    label: 'SECRET',
    hint: LONG_WORD,
    // In an env file, a service's name is often all the label that its key has.
    pattern: /(?<=^["+]?|\t|export )(?<name>[A-Za-z]\w{1,63})=["']?(?<value>[A-Za-z\d]{32,128})(?=["'\s]|$)/gm,
    read(match) {
      const { name = '', value = '' } = match.groups ?? {};
      const isOther = isDescriptive(name) || isPublic(name) || NOT_SECRET_THOUGH_RANDOM.test(name);
      return !isOther && looksGenerated(value) ? [valueSpanOf(match)] : [];
    },
  },
];
