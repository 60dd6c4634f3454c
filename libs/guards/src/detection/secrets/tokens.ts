import { rules } from '@secretlint/secretlint-rule-preset-recommend';
import type { Span } from '../finding.js';
import { type Rule, regex, spanOf, valueSpanOf } from '../rule.js';

const LONG_WORD = /(?:^|[^\w.~+/=$-])[\w.~+/=$-]{14}|eyJ/;

/** The part of secretlint's rule interface that these rules use. */
interface SecretlintRule {
  readonly meta: { readonly id: string };
  create(context: object, options: object): { file(source: { content: string }): void };
}

/**
 * One reads files from disk, and one would let a "secretlint-disable" in the text turn detection off. The others are
 * about more than one word, and report the syntax around a secret with it.
 */
const UNSUITABLE_RULES = /-(?:gcp|filter-comments|privatekey|basicauth|database-connection-string)$/;
/** The first two report the wrong range, and are found by their labels. The third is no secret. */
const IGNORED_FINDINGS = new Set(['AWSSecretAccessKey', 'Npmrc_authToken', 'AWSAccountID']);

/** Tokens that secretlint doesn't know in its last release for Node 20, or knows only at one exact length. */
const PREFIXED = [
  /[sr]k_(?:live|test|prod)_\w{10,}|whsec_[\w+/=]{24,}/, // Stripe
  /hf_[A-Za-z\d]{30,}|api_org_[A-Za-z]{34}/, // Hugging Face
  /sk-(?:proj|svcacct|admin|ant|or|live)-[\w-]{20,}|sk-[A-Za-z\d]{32,}/, // OpenAI, Anthropic and those that copy them
  /(?:gsk_|xai-|pplx-|r8_|nvapi-|tvly-|pcsk_|lsv2_(?:pt|sk)_)[\w-]{30,}/, // Other model and search services
  /(?:AKIA|ASIA|ABIA|ACCA)[A-Z\d]{16}(?![A-Za-z\d])|ABSK[A-Za-z\d+/]{40,}={0,2}|bedrock-api-key-[\w+/=]{40,}/, // AWS
  /AIza[\w-]{35,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}|1\/\/0[\w-]{40,}/, // Google
  /[\w~.-]{3}\dQ~[\w~.-]{31,34}/, // Microsoft Entra
  /[A-Za-z\d]{52}JQQJ99[A-Za-z\d]{22,}={0,2}|[A-Za-z\d]{75,76}AZDO[A-Za-z\d]{4,5}\b/, // Azure
  /00D[A-Za-z\d]{12}![\w.]{80,}|sgp_[\da-f_]{40,}|aio_[A-Za-z\d]{28}|eyJrIjoi[A-Za-z\d]{60,}={0,2}/, // Salesforce, Sourcegraph, Adafruit, Grafana
  /ghs_\d{1,20}_eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}|gh[pousr]_\w{30,}|github_pat_\w{40,}/, // GitHub
  /gl(?:pat|dt|rt|ft|ptt|cbt|imt|oas|soat|agent|ffct)-[\w-]{20,}(?:\.\w{2}\.\w{9})?|GR1348941[\w-]{20,}/, // GitLab
  /xox[abeoprs](?:\.xox[bp])?-\d[\w-]{8,}|xapp-\d-[\w-]{16,}/, // Slack
  /[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,40}(?![\w-])/, // Discord
  /(?:bot)?\d{8,10}:AA[\w-]{32,33}(?![\w-])/, // Telegram
  /SG\.[\w-]{16,32}\.[\w-]{30,}|[\da-f]{32}-us\d\d?\b|key-[\da-f]{32}\b|xkeysib-[\w-]{60,}/, // SendGrid, Mailchimp, Mailgun, Brevo
  /SK[\da-fA-F]{32}\b|sq0(?:atp|csp)-[\w-]{22,}|(?<![+/])EAA[CAB][A-Za-z\d]{80,}|(?<![+/])EAAA[\w-]{60}(?![\w+/=-])/, // Twilio, Square, Meta
  /pypi-AgE[\w-]{50,}|rubygems_[\da-f]{48}|oy2[a-z\d]{43}\b|dckr_(?:pat|oat)_[\w-]{20,}|AKC[a-z][A-Za-z\d]{60,}|cmVmdGtu[A-Za-z\d]{50,}/, // Package registries
  /do[opr]_v1_[\da-f]{64}|dapi[\da-f]{32}(?:-\d)?|hv[sbr]\.[\w-]{24,}|\w{14}\.atlasv1\.[\w=-]{60,}|pul-[\da-f]{40}/, // DigitalOcean, Databricks, HashiCorp, Pulumi
  /dp\.[a-z]{2,5}\.[\w.-]{40,}|tskey-[a-z]+-[\w-]{20,}|sbp_[\da-z]{40}|sb_secret_[\w-]{20,}|pscale_[a-z]+_[\w.=-]{32,}|nfp_\w{36}/, // Doppler, Tailscale, Supabase, PlanetScale, Netlify
  /glsa_\w{40,}|glc_[A-Za-z\d+/]{32,}={0,2}|NR[A-Z]{2}-(?:[\w-]{25,}|[\da-f]{19}\b)|sntry[su]_[\w+/=]{40,}|dt0c01\.[A-Z\d]{24}\.[A-Z\d]{64}|sq[apu]_[\da-f]{40}/, // Monitoring and code analysis
  /AT[AC]TT3[\w=-]{100,}(?:(?:\\=|%3[Dd])[A-F\d]{8})?|ATBB[A-Za-z\d]{24,}|ntn_\w{40,}|secret_[A-Za-z\d]{43}\b|figd_[\w-]{38,}|PMAK-[\da-f-]{59}|pat[A-Za-z\d]{14}\.[\da-f]{64}/, // Atlassian, Notion, Figma, Postman, Airtable
  /sl\.(?:u\.)?[\w-]{130,}|bk[a-z]{2}_[a-z\d]{40}\b|EZ[AT]K[A-Za-z\d]{54}\b|CFPAT-[\w-]{43,}|fio-u-[\w-]{64}/, // Dropbox, Buildkite, EasyPost, Contentful, Frame.io
  /LTAI[A-Za-z\d]{12,20}\b|AQVN[\w-]{35,}|sha256~[\w-]{43}|fm[12][ar]?_[\w+/=]{100,}|ops_eyJ[\w+/=-]{100,}/, // Alibaba, Yandex, OpenShift, Fly.io, 1Password
  /live_\d{8,10}_[A-Za-z\d]{30,}|[a-z\d]{32,36}NRAL\b/, // Twitch, New Relic
  /phx_[\w-]{40,}|mdb_sa_sk_[\w-]{30,}|tfp_\w{40,}|tkn\.v1_[\w=-]{60,}|(?:slk|rootly)_[\da-f]{64}/, // PostHog, MongoDB, Typeform, Teamwork, Sourcegraph, Rootly
  /1000\.[\da-f]{32}\.[\da-f]{32}|BBFF-[A-Za-z\d]{30}|VF\.[A-Z]{2}\.[\da-f]{24}\.\w{16}/, // Zoho, Ubidots, Voiceflow
  /HRKU-[\w-]{36,}|SWMTKN-1-[a-z\d-]{70,}|CLOJARS_[\da-f]{60}|llx-[\w-]{48}|IGQVJ[\w-]{100,}/, // Heroku, Docker Swarm, Clojars, LlamaCloud, Instagram
  /akab-[a-z\d]{16}-[a-z\d]{16}|dnkey-[A-Z\d]{26}-[A-Z\d]{52}|PMAT-[A-Z\d]{26}|access_token\$(?:production|sandbox)\$\w{16}\$[\da-f]{32}/, // Akamai, Defined Networking, Postman, Braintree
  /(?<!-)[\da-f]{32}-[\da-f]{8}-[\da-f]{8}(?![\w-])|\d{15,16}\|[\w-]{27}(?![\w-])|A{21}[\w+]{8,60}%[\w%+]{40,}/, // Mailgun, Meta, X
  /S[UAO]A[A-Z2-7]{55}(?![A-Za-z\d])|sdk-[a-z\d]{8}(?:-[a-z\d]{4}){3}-[a-z\d]{12}/, // NATS, LaunchDarkly
  /AGE-SECRET-KEY-1[A-Z\d]{58}/,
  /(?<![_-])eyJ[\w-]{3,}={0,2}\.(?:eyJ[\w-]+={0,2}(?:\.[\w-]+)?|[\w-]*(?:\.[\w-]{8,}){3}|[\w-]{3,}\.[\w-]{20,})/, // JSON Web Tokens, signed or encrypted
  /(?:\$(?:2[abxy]\$\d\d|[156789yPH]|apr1|argon2(?:id|i|d)|scrypt|pbkdf2[\w-]{0,8})|pbkdf2_sha\d{1,3})\$[\w./+$=,]{22,}/, // Password hashes
  /(?:SCRAM-SHA-256\$|\{S?SHA\d{0,3}\}|\$krb5[a-z]{2,5}\$)[\w./+$=:@*-]{22,}/, // Those of PostgreSQL, LDAP and Kerberos
];

/** Services make their tokens longer, and what is left of one must not stand after its mask. */
const LONGER = /(?:[\w-]{12}[\w-]*|[A-Za-z\d]*)/;

/** Secrets that their own shape gives away. */
export const TOKENS: Rule[] = [
  {
    label: 'SECRET',
    hint: LONG_WORD,
    // The lookahead spares short words the long list.
    pattern: regex('g')`(?<![A-Za-z\d])(?=[\w.~$/{}+=-]{8})(?:${PREFIXED.map(withPlainLoops).join('|')})${LONGER}`,
    // Not a stand-in such as "sk-ant-your-key-goes-here", nor a function such as "hf_" and a long name.
    read: (match) => (/^[a-z_-]+[_-][a-z]{1,12}[_-][a-z]{1,12}$/.test(match[0]) ? [] : [spanOf(match)]),
  },
  {
    label: 'SECRET',
    hint: LONG_WORD,
    pattern:
      /(?:hooks\.slack\.com\/(?:services|workflows|triggers)|hooks\.zapier\.com\/hooks\/catch|discord(?:app)?\.com\/api\/webhooks|\.office\.com\/webhook(?:b2)?)\/(?<value>[\w/@-]{12,})/g,
    read: (match) => [valueSpanOf(match)],
  },
  secretlint(),
];

/** V8 keeps a stack entry for each round of `x{20,}`, which overflows on megabytes of base64. It keeps none for `x*`. */
function withPlainLoops({ source }: RegExp): string {
  return source.replace(/(\[[^\]]+\]|\\w)\{(\d+),\}/g, '$1{$2}$1*');
}

/** Runs the rules on one word at a time, and without secretlint's engine, whose profiler keeps a record of every run. */
function secretlint(): Rule {
  let found: Span[] = [];
  const context = {
    createTranslator: () => (messageId: string) => messageId,
    report({ message, range }: { message: string; range: Span }) {
      if (!IGNORED_FINDINGS.has(message)) found.push(range);
    },
  };
  const scanners = (rules as SecretlintRule[])
    .filter(({ meta }) => !UNSUITABLE_RULES.test(meta.id))
    .map((rule) => rule.create(context, { enableIDScanRule: true }));
  return {
    label: 'SECRET',
    hint: LONG_WORD,
    pattern: new RegExp(withPlainLoops(/(?<![\w.+/=-])[\w.+/=-]{20,}/), 'g'),
    read({ index, 0: content }) {
      // Paths, UUIDs and hashes are most of the long words, and none of them is a token.
      if (!/[A-Za-z\d]{16}/.test(content) || /^[\da-f]+$/.test(content)) return [];
      found = [];
      for (const scanner of scanners) scanner.file({ content });
      return found.map(([start, end]) => [index + start, index + Math.min(end, content.length)]);
    },
  };
}
