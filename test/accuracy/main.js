/** Measures the built detectors on public labelled data, and on source code. docs/guides/redaction.md has the command. */

import { readdirSync, readFileSync } from 'node:fs';
import { extname, join } from 'node:path';
import { parseArgs } from 'node:util';
import { KINDS } from '../../libs/guards/dist/detection/options.js';
import { Scanner } from '../../libs/guards/dist/detection/scanner.js';
import { credSweeper, detectSecrets, kingfisher, noseyParker, presidio, trufflehog } from './data-sets.js';
import { gitleaks, sonarText } from './held-out-sets.js';

const HELD_OUT = { gitleaks, 'sonar-text': sonarText };
const DATA_SETS = {
  presidio,
  'detect-secrets': detectSecrets,
  noseyparker: noseyParker,
  kingfisher,
  trufflehog,
  credsweeper: credSweeper,
  ...HELD_OUT,
};
const SOURCE = /^\.(?:[ch]|cc|cpp|go|java|js|mjs|ts|py|rb|rs|pm|php|sh|sql|tf|toml|ya?ml)$/;
/** Tests are full of made-up secrets, and generated files are not ordinary code. */
const NOT_ORDINARY = /(?:^|[/_.-])(?:tests?|testdata|spec|fixtures?|examples?|min)[/_.-]/;

const { values: options } = parseArgs({
  options: {
    ...Object.fromEntries(Object.keys(DATA_SETS).map((name) => [name, { type: 'string' }])),
    code: { type: 'string', multiple: true, default: [] },
    regions: { type: 'string', default: 'US' },
    show: { type: 'boolean' },
  },
});
const scanner = new Scanner({ detect: KINDS, patterns: {}, regions: options.regions.split(','), detectors: [] });

async function recall(name, cases) {
  const showsMisses = options.show && !(name in HELD_OUT);
  const kinds = new Map();
  for (const { kind, text, start, end } of cases) {
    const findings = await scanner.find(text);
    const isWhole = findings.some(
      (finding) => finding.start <= start && finding.end >= start + text.slice(start, end).trimEnd().length,
    );
    const { masked = 0, values = 0 } = kinds.get(kind) ?? {};
    kinds.set(kind, { masked: masked + Number(isWhole), values: values + 1 });
    if (!isWhole && showsMisses) console.log('missed', JSON.stringify(text.slice(Math.max(0, start - 50), end + 10)));
  }
  for (const [kind, { masked, values }] of kinds) {
    console.log(`${name}, ${kind}: ${masked} of ${values} masked whole (${((100 * masked) / values).toFixed(1)}%)`);
  }
}

async function masksInCode(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && SOURCE.test(extname(entry.name)))
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => !NOT_ORDINARY.test(path.slice(folder.length)));
  const masks = {};
  let lineCount = 0;
  for (const path of files) {
    const text = readFileSync(path, 'utf8');
    lineCount += text.split('\n').length;
    for (const { start, end, label } of await scanner.find(text)) {
      masks[label] = (masks[label] ?? 0) + 1;
      const [before, after] = [text.slice(Math.max(0, start - 50), start), text.slice(end, end + 30)];
      const shown = `${before.split('\n').slice(-2).join('⏎')}«${text.slice(start, end).slice(0, 60)}»${after.split('\n')[0]}`;
      if (options.show) console.log(label, JSON.stringify(shown), path);
    }
  }
  // The addresses in source code are those of its authors, and are rightly masked.
  const others = Object.entries(masks).reduce((sum, [label, count]) => sum + (label === 'EMAIL' ? 0 : count), 0);
  console.log(`${folder}: ${others} masks in ${lineCount} lines, apart from e-mail addresses`, masks);
}

const chosen = Object.entries(DATA_SETS).filter(([name]) => options[name]);
if (chosen.length + options.code.length === 0) {
  throw new Error(`Give at least one folder: --${Object.keys(DATA_SETS).join(', --')} or --code.`);
}
for (const [name, read] of chosen) await recall(name, read(options[name]));
for (const folder of options.code) await masksInCode(folder);
