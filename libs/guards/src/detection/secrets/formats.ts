import { type Rule, regex, spanOf, valueSpanOf, withSharedHint } from '../rule.js';
import { isPlaceholder } from './values.js';

const SECRET_WHEN_DECODED =
  /PRIVATE KEY-----|:\/\/[^\s:/]{0,128}:[^\s@]{1,128}@|"(?:auth|password|client_secret|d)": ?"[^"]/;

/** Secrets that a file format or a program's output puts in a fixed place. */
export const FORMATS: Rule[] = withSharedHint([
  // .pgpass, at the usual ports.
  format(/:[56]43\d:/, /:[56]43\d:[\w*-]{1,64}:[\w*.@-]{1,64}:(?<value>[^\s"]{1,256})/g),
  // MySQL's first start.
  format(/generated for/, /password is generated for \S{1,128}: (?<value>[^\s"]{1,128})/g),
  // Those of Jenkins and Vault.
  format(
    /to installation|Key \d/,
    /(?:password to proceed to installation:\s{1,8}|(?:Unseal|Recovery) Key \d{1,2}: )(?<value>[\w+/=]{32,128})/g,
  ),
  // Routers and switches.
  format(
    /(?:password|secret) \d |community /,
    /(?:(?:password|secret) [057] (?=\S{0,64}\d)|snmp-server community )(?<value>[^\s"']{4,128})/g,
  ),
  // The private parts of a JSON Web Key.
  format(
    /["'](?:d|dp|dq|qi)\\?["']/,
    /["'](?:d|dp|dq|qi)\\?["']: ?\\?["'](?<value>(?=[\w-]{0,42}[a-z][A-Z])(?![\w-]{0,42}\d-\d{1,3}-\d)[\w-]{43,1400})(?=\\?["'])/g,
  ),
  // A wallet's recovery phrase.
  format(
    /mnemonic|phrase/i,
    regex('gi')`
      (?:mnemonic|(?:seed|recovery)[ _]?phrase)\\?["']? ?[:=] ?\\?["']?
      (?<value>[a-z]{3,8}(?: [a-z]{3,8}){11,23})(?![ \w])`,
  ),
  {
    label: 'SECRET',
    hint: /LS0t|cG9z|bXlz|bW9u|cmVk|YW1x|ewo|Wwo|eyJ/,
    // Kubernetes and CI systems keep keys, JSON credentials and the URLs of databases in base64. These are their starts.
    pattern:
      /(?<![\w+/])(?:LS0tLS1CRUdJT|cG9zdGdyZX|bXlzcW|bW9uZ29kY|cmVkaX|YW1xc|[eW]wo[gJ]|eyJ)[A-Za-z\d+/]{16}[A-Za-z\d+/]*={0,2}/g,
    read: (match) =>
      SECRET_WHEN_DECODED.test(Buffer.from(match[0].slice(0, 4096), 'base64').toString()) ? [spanOf(match)] : [],
  },
]);

function format(hint: RegExp, pattern: RegExp): Rule & { hint: RegExp } {
  return {
    label: 'SECRET',
    hint,
    pattern,
    read: (match) => (isPlaceholder(match.groups?.value ?? '') ? [] : [valueSpanOf(match)]),
  };
}
