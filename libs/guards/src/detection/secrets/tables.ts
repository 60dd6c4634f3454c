import type { Span } from '../finding.js';
import { type Cursor, type Rule, regex } from '../rule.js';
import { certaintyOf, KEYWORD } from './names.js';
import { isSecret, type Label } from './values.js';

/** How the rows of a table are written. Each pattern takes what stands before a cell, and the cell as the group `cell`. */
interface RowSyntax {
  readonly firstCell: RegExp;
  readonly nextCell: RegExp;
  /** Whether a cell without quotes is a literal. */
  readonly isBareLiteral: boolean;
}

const SQL_CELL =
  /(?<cell>'[^'\\]*(?:(?:\\.|'')[^'\\]*){0,100}'|"[^"\n]{0,1024}"|[^\s,()'"]{1,128}(?:\([^()]{0,256}\))?)/;
const SQL: RowSyntax = {
  firstCell: regex('y')`(?:\s{0,80}\),)?\s{0,80}\(\s{0,80}${SQL_CELL}`,
  nextCell: regex('y')` ?,\s{0,80}${SQL_CELL}`,
  isBareLiteral: false,
};

const CSV_CELL = /(?<cell>"[^"\r\n]*(?:""[^"\r\n]*){0,100}"|[^,"\r\n\u2028]{0,4096})/;
const CSV: RowSyntax = {
  firstCell: regex('y')`(?:\r?\n|\u2028{1,2})${CSV_CELL}`,
  nextCell: regex('y')`,${CSV_CELL}`,
  isBareLiteral: true,
};
const CSV_HEADING = /"?[A-Za-z_][\w-]{0,40}"?/;

/** Secrets in a column whose heading says so. */
export const TABLES: Rule[] = [
  {
    label: 'SECRET',
    hint: KEYWORD,
    pattern: /insert into [\w."`[\]]{1,128} ?\((?<headings>[^()]{1,1024})\)\s{1,80}values/gi,
    read: ({ groups }, cursor) => readRows(cursor, groups?.headings ?? '', SQL),
  },
  {
    label: 'SECRET',
    hint: KEYWORD,
    pattern: regex('gm')`^(?<headings>${CSV_HEADING}(?:,${CSV_HEADING}){1,100})$`,
    read: ({ groups }, cursor) => readRows(cursor, groups?.headings ?? '', CSV),
  },
];

function readRows(cursor: Cursor, headings: string, syntax: RowSyntax): Span[] {
  const columns = headings.split(',').map((heading): Label | undefined => {
    const name = heading.replace(/\W/g, ' ').trim();
    const certainty = certaintyOf(name);
    return certainty && { name, certainty };
  });
  if (!columns.some(Boolean)) return [];
  const spans: Span[] = [];
  let tableEnd = cursor.position;
  for (let row = readRow(cursor, columns, syntax); row; row = readRow(cursor, columns, syntax)) {
    spans.push(...row);
    tableEnd = cursor.position;
  }
  // The search goes on after the last span. Without this empty one, each row could be read as a heading again.
  return [...spans, [tableEnd, tableEnd]];
}

/** Undefined once the table has ended. */
function readRow(cursor: Cursor, columns: readonly (Label | undefined)[], syntax: RowSyntax): Span[] | undefined {
  const spans: Span[] = [];
  for (const [index, label] of columns.entries()) {
    const cell = cursor.take(index === 0 ? syntax.firstCell : syntax.nextCell)?.groups?.cell;
    if (cell === undefined) return undefined;
    const quote = /^["']/.test(cell) ? 1 : 0;
    const value = cell.slice(quote, cell.length - quote);
    if (label && (quote || syntax.isBareLiteral) && isSecret(value, label)) {
      spans.push([cursor.position - quote - value.length, cursor.position - quote]);
    }
  }
  return spans;
}
