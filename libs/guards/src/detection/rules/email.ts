import { type Rule, regex, spanOf } from '../rule.js';

/** Letters of the scripts that put spaces between words, from Latin to Hangul. */
const SPACED = String.raw`a-zA-Z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u0dff\u10a0-\u11ff\u1e00-\u1fff\uac00-\ud7af`;
/** Thai, Lao, Myanmar, Khmer, kana and Han, in which nothing marks where a name starts. */
const UNSPACED = String.raw`\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff`;

/** A stream is held for as long as its end could be a name, so a name in an unspaced script is kept short. */
const NAME = regex('')`
  (?<![${SPACED}\d_])[${SPACED}\d_][${SPACED}\d_.%+'-]{0,127}
  |(?<=[ <"'])[${UNSPACED}]{1,12}
  |[${UNSPACED}]{1,3}`;
const DOMAIN = regex('')`
  (?:[${SPACED}${UNSPACED}\d-]{1,63}\.){1,8}
  (?:xn--[a-z\d]{2,24}|[a-zA-Z]{2,24}|[${SPACED}${UNSPACED}]{2,24})`;

/** Files such as "logo@2x.png" and "getty@tty1.service", a package's version, a git remote, and SSH's algorithms. */
const NOT_AN_ADDRESS = regex('')`
  \.(?:png|jpe?g|gif|svg|webp|avif|ico|css|m?js|tsx?|json|ya?ml|html?|txt|tgz|patch|service|socket|timer)$
  |@v?\d+\.\d+\.
  |^git@
  |@(?:openssh\.com|libssh\.org)$`;

const URL_LOGIN =
  /:\\?\/\\?\/(?:[^\s:/@"'<>,;|]{1,128}@(?<domain>[\w.-]{1,128})(?=:\D)|[^\s:/@"'<>,;|]{0,128})(?::[^\s/"'<>]{1,1024})?@/;

export const EMAIL: Rule = {
  label: 'EMAIL',
  hint: /@|%40/,
  // The login of a URL is matched to pass over it, or the host would go with the password.
  pattern: regex('g')`(?<login>${URL_LOGIN})|${NAME}(?:@|%40)${DOMAIN}`,
  read(match) {
    const { login, domain } = match.groups ?? {};
    if (!login) return NOT_AN_ADDRESS.test(match[0]) ? [] : [spanOf(match)];
    return domain ? [[match.index + login.search(/[^:\\/]/), match.index + login.indexOf(':', 1)]] : [];
  },
};
