import type { Span } from '../finding.js';
import { type Match, type Rule, regex } from '../rule.js';

/** Letters of the scripts that put spaces between words, from Latin to Hangul. */
const SPACED = String.raw`a-zA-Z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u0dff\u10a0-\u11ff\u1e00-\u1fff\uac00-\ud7af`;
/** Thai, Lao, Myanmar, Khmer, kana and Han, in which nothing marks where a name starts. */
const UNSPACED = String.raw`\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff`;

/** A URL in another's query is encoded once more. */
const AT = /@|%(?:25){0,2}40/;
/** The signs of such a URL that no name holds, such as "=" and "/". */
const ENCODED_DELIMITER = /%(?:25){0,2}(?:2[0236CcFf]|3[A-Fa-f])/;
const BEFORE_NAME = regex('')`^.*${ENCODED_DELIMITER}(?=.+${AT})`;

/** A stream is held for as long as its end could be a name, so a name in an unspaced script is kept short. */
const NAME = regex('')`
  (?<![${SPACED}\d_])[${SPACED}\d_][${SPACED}\d_.%+'-]{0,127}
  |(?<=[ <"'])[${UNSPACED}]{1,12}
  |[${UNSPACED}]{1,3}`;
const DOMAIN = regex('')`
  (?:[${SPACED}${UNSPACED}\d-]{1,63}\.){1,8}
  (?:xn--[a-z\d]{2,24}|[a-zA-Z]{2,24}|[${SPACED}${UNSPACED}]{2,24})`;

const FILE_TYPE =
  /\.(?:png|jpe?g|gif|svg|webp|avif|ico|css|m?js|tsx?|json|ya?ml|html?|txt|tgz|patch|service|socket|timer)$/;
const GIT_LOGIN = /^git@(?:git(?:hub|lab|ea)?|ssh|bitbucket|codeberg)\./;
/** Files such as "logo@2x.png" and "getty@tty1.service", a package's version, the login of a git server, and SSH's algorithms. */
const NOT_AN_ADDRESS = regex('')`${FILE_TYPE}|@v?\d+\.\d+\.|${GIT_LOGIN}|@(?:openssh\.com|libssh\.org)$`;
/** The type of a file that is named after an address, as in "ann@example.com.json". */
const TYPE_AFTER_ADDRESS = regex('')`(?<=\.(?:com|org|net|edu|gov|info|biz|dev|app|[a-z]{2}))${FILE_TYPE}`;

/** Not a port and what follows the URL's host. After an "@", a query or the next field of a row ends it too. */
const PASSWORD = /:(?!\d{1,5}[^\w@!$%^*+.~-])[^\s/"'<>@]{1,1024}(?:@[^\s/"'<>@?#,;|&]{1,128}){0,4}/;
/** It lists what a login may hold, since any other character may be what parts a URL from an address. */
const URL_LOGIN = regex('')`
  (?<slashes>(?<!mailto):\\?/\\?/)
  (?:(?<user>[\w.+-]{1,128}${AT}[\w-]{1,63}(?:\.[\w-]{1,63}){1,8})${PASSWORD}?|[\w.~%+$!{}[\]-]{0,128}${PASSWORD}|[\w.~+-]{1,128})@`;
/** Without its path, "git@example.com" is somebody's address. */
const GIT_REMOTE = regex('')`(?<![${SPACED}\d_])git@${DOMAIN}[:/][\w~.-]{0,64}(?:/|\.git)`;

export const EMAIL: Rule = {
  label: 'EMAIL',
  hint: AT,
  // The login of a URL is matched to pass over it, or the host would go with the password.
  pattern: regex('g')`${URL_LOGIN}|(?<remote>${GIT_REMOTE})|(?:(?=${ENCODED_DELIMITER})%)?${NAME}${AT}${DOMAIN}`,
  read(match) {
    const { slashes, user, remote } = match.groups ?? {};
    if (remote) return [];
    if (!slashes) return addressIn(match);
    return user ? addressIn({ index: match.index + slashes.length, 0: user }) : [];
  },
};

function addressIn({ index, 0: found }: Match): Span[] {
  const address = found.replace(TYPE_AFTER_ADDRESS, '');
  const start = index + (BEFORE_NAME.exec(address)?.[0].length ?? 0);
  return NOT_AN_ADDRESS.test(address) ? [] : [[start, index + address.length]];
}
