import type { Span } from '../finding.js';
import { type Cursor, type Rule, regex } from '../rule.js';
import { certaintyOf, KEYWORD, LEADING_WORDS } from './names.js';
import { isSecret, type Label } from './values.js';

/** How the rows of a table are written. */
interface RowSyntax {
  /** Each takes what stands before a cell, and then the cell as the group `cell`. */
  readonly firstCell: RegExp;
  readonly nextCell: RegExp;
  /** What a cell without quotes must look like to be a literal. */
  readonly bareLiteral?: RegExp;
}

const MAX_COLUMNS = 500;
const LINE_BREAK = / {0,80}(?:\r?\n|\u2028{1,2})/;
/** As `cat -n` writes it. */
const LINE_NUMBER = / {1,6}\d{1,6}\t/;

const SQL_CELL =
  /(?<cell>'[^'\\]*(?:(?:\\.|'')[^'\\]*){0,100}'|"[^"\n]{0,1024}"|[^\s,()'"]{1,128}(?:\([^()]{0,256}\))?)/;
const SQL: RowSyntax = {
  firstCell: regex('y')`(?:\s{0,80}\),)?\s{0,80}\(\s{0,80}${SQL_CELL}`,
  nextCell: regex('y')` ?,\s{0,80}${SQL_CELL}`,
};

/** The tables of Markdown and of SQL clients. */
const PIPED_CELL = /(?<cell>(?:[^|│\r\n\u2028]{0,1024}[^|│\s])?)/;
const PIPED: RowSyntax = {
  firstCell: regex('y')`(?: {0,200}[|│])?${LINE_BREAK}${PIPED_CELL}`,
  nextCell: regex('y')`[ \t]{0,200}[|│](?!${LINE_BREAK}| {0,80}(?:"|$)) {0,200}${PIPED_CELL}`,
  bareLiteral: /^\S+$/,
};
const RULED_LINE = regex('')`${LINE_BREAK}[^\r\n\u2028]{0,16}?[-─]{3}[-─+|:┼┤ ]{0,4096}`;

/** An escaped tab reads as a vertical one. */
const TAB = String.raw`\t\v`;
const TABBED = separatedBy(TAB);

const SECRET_HEADING = regex('')`${LEADING_WORDS}[\w-]{0,40}?${KEYWORD}[\w-]{0,40}`;
const HEADING = /[A-Za-z_][\w-]{0,40}(?: [\w-]{1,40}){0,3}/;

/**
 * Secrets in a column whose heading says so. A stream can't wait at every line that may be a row of headings, so a table
 * is found by its first secret heading, and its columns are counted from the right.
 */
export const TABLES: Rule[] = [
  table(/insert into [\w."`[\]]{1,128} ?\((?<headings>[^()]{1,1024})\)\s{1,80}values/gi, SQL),
  table(/COPY [\w."]{1,128} \((?<headings>[^()]{1,1024})\) FROM stdin;/g, TABBED),
  table(headingsSeparatedBy(','), separatedBy(',')),
  table(headingsSeparatedBy(';'), separatedBy(';')),
  table(headingsSeparatedBy(TAB), TABBED),
  table(
    regex('gi')`
      [|│] {1,80}(?<headings>${SECRET_HEADING}(?: {1,200}[|│] {1,200}${HEADING}){0,100})(?: {1,200}[|│])?${RULED_LINE}`,
    PIPED,
  ),
];

function separatedBy(separator: string): RowSyntax {
  const cell = regex('')`
    (?<cell>"[^"\r\n]*(?:""[^"\r\n]*){0,100}"|(?:[^${separator}"\r\n\u2028]{0,4096}[^${separator}"\s])?)`;
  return {
    firstCell: regex('y')`${LINE_BREAK}${LINE_NUMBER}?${cell}`,
    nextCell: regex('y')` {0,80}[${separator}]${cell}`,
    bareLiteral: /^\S/,
  };
}

function headingsSeparatedBy(separator: string): RegExp {
  const further = regex('')`[${separator}]"?${HEADING}"?`;
  return regex('gim')`
    (?:(?<=[a-z"][${separator}])|(?<=^|\d\t)(?="?${SECRET_HEADING}"?[${separator}]))
    (?<headings>"?${SECRET_HEADING}"?${further}{0,100})(?= {0,80}$)`;
}

function table(pattern: RegExp, syntax: RowSyntax): Rule {
  return {
    label: 'SECRET',
    hint: KEYWORD,
    pattern,
    read: ({ groups }, cursor) => readRows(cursor, groups?.headings ?? '', syntax),
  };
}

function readRows(cursor: Cursor, headings: string, syntax: RowSyntax): Span[] {
  const columns = headings.split(/[,;|│\t\v]/).map((heading): Label | undefined => {
    const name = heading.replace(/\W/g, ' ').trim();
    const certainty = certaintyOf(name);
    return certainty && { name, certainty };
  });
  if (!columns.some(Boolean)) return [];
  const spans: Span[] = [];
  let tableEnd = cursor.position;
  let row = readRow(cursor, syntax);
  // A single cell is any line of text.
  const width = Math.max(row.length, columns.length, syntax === SQL ? 1 : 2);
  for (; row.length === width; row = readRow(cursor, syntax)) {
    for (const [index, { cell, end }] of row.slice(-columns.length).entries()) {
      const label = columns[index];
      const quote = /^(["'`]).*\1$/s.test(cell) ? 1 : 0;
      const value = cell.slice(quote, cell.length - quote);
      if (label && (quote || syntax.bareLiteral?.test(value)) && isSecret(value, label)) {
        spans.push([end - quote - value.length, end - quote]);
      }
    }
    tableEnd = cursor.position;
  }
  // The search goes on after the last span. Without this empty one, each row could be read as a heading again.
  return [...spans, [tableEnd, tableEnd]];
}

function readRow(cursor: Cursor, { firstCell, nextCell }: RowSyntax): { cell: string; end: number }[] {
  const row = [];
  for (let match = cursor.take(firstCell); match && row.length < MAX_COLUMNS; match = cursor.take(nextCell)) {
    row.push({ cell: match.groups?.cell ?? '', end: cursor.position });
  }
  return row;
}
