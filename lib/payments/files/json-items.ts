import { type ParsedTokenInfo, TokenParser, TokenType } from '@streamparser/json';
import type { Cell, RawRow } from './cells.js';
import type { Columns, Match } from './columns.js';
import { ExactTokenizer } from './json-tokenizer.js';
import { LIMITS } from './limits.js';

/** The members under which an object may hold the list of payments. */
const LIST_NAMES = ['payments', 'data', 'records', 'rows', 'results', 'transactions'];
const NO_LIST = `The object holds no payment. A list of them must stand directly under one of: ${LIST_NAMES.join(', ')}.`;

/** The syntax check sets and deletes each member, which is far quicker if all have one name. */
const ANY_STRING: ParsedTokenInfo = { token: TokenType.STRING, value: '', offset: 0 } as ParsedTokenInfo;

/** The text is not JSON, or is past a limit. The message completes a sentence about it. */
export class JsonFault extends Error {}

interface Frame {
  isArray: boolean;
  /** On an array of payments: how many so far. */
  items?: number;
  /** On an object that is a payment. */
  row?: RawRow;
  /** The member whose value comes next. */
  key?: string | undefined;
  holdsList?: boolean;
  /** It has a list or an object that is not read. */
  holdsOther?: boolean;
}

/** Picks the payments out of JSON text as it arrives, and keeps nothing else of it. */
export class JsonItems {
  /** The line that is being written. */
  line = 1;
  /** Whether a list of payments was met. */
  sawList = false;
  private rows: RawRow[] = [];
  private readonly frames: Frame[] = [];
  private readonly tokenizer = new ExactTokenizer();
  /** With no paths it only checks the syntax, and keeps no values. */
  private readonly grammar = new TokenParser({ paths: [], keepStack: false, separator: '' });

  constructor(private readonly columns: Columns) {
    this.tokenizer.onToken = (token): void => {
      this.grammar.write(token.token === TokenType.STRING ? ANY_STRING : token);
      this.onToken(token);
    };
  }

  write(text: string): void {
    try {
      this.tokenizer.write(text);
    } catch (error) {
      if (error instanceof JsonFault) throw error;
      // The library's message goes on about its own state, and its position is not the file's.
      const found = /^Unexpected (?:"(.)"|[A-Z_]+ \("(.)"\))/.exec((error as Error).message);
      const character = found?.[1] ?? found?.[2];
      const detail = character && /[!-~]/.test(character) ? ` (unexpected ${character})` : '';
      throw new JsonFault(`is not valid JSON${detail}`);
    }
  }

  /** Checks that the text so far ends where a value does. More may be written after it. */
  finish(): void {
    // A line end completes a number, and is an error inside any other token.
    this.write('\n');
    if (this.frames.length > 0) throw new JsonFault('is not valid JSON: it ends before its last bracket is closed');
  }

  /** The rows completed since the last call. */
  take(): RawRow[] {
    const { rows } = this;
    this.rows = [];
    return rows;
  }

  private onToken({ token, value }: ParsedTokenInfo): void {
    const frame = this.frames.at(-1);
    switch (token) {
      case TokenType.LEFT_BRACE:
      case TokenType.LEFT_BRACKET:
        this.open(token === TokenType.LEFT_BRACKET, frame);
        break;
      case TokenType.RIGHT_BRACE:
      case TokenType.RIGHT_BRACKET:
        this.frames.pop();
        if (frame?.row && frame.holdsOther && this.frames.length === 0) {
          if (frame.row.paymentId === undefined && frame.row.amount === undefined) frame.row.fault = NO_LIST;
        }
        // Beside a list, an amount or a currency is a summary. With an id it is a payment too, and is not passed over.
        if (frame?.row && (!frame.holdsList || frame.row.paymentId !== undefined)) this.rows.push(frame.row);
        break;
      case TokenType.STRING:
        if (frame && !frame.isArray && frame.key === undefined) frame.key = value as string;
        else this.place(value as string, frame);
        break;
      case TokenType.NUMBER:
        this.place({ digits: String(value) }, frame);
        break;
      case TokenType.NULL:
        this.place('', frame);
        break;
      case TokenType.TRUE:
      case TokenType.FALSE:
        this.place({ unusable: `${value}, not text or a number` }, frame);
    }
  }

  private open(isArray: boolean, parent: Frame | undefined): void {
    if (this.frames.length >= LIMITS.jsonNesting) {
      throw new JsonFault(`is nested more than ${LIMITS.jsonNesting} levels deep`);
    }
    const frame: Frame = { isArray };
    if (!isArray && (!parent || parent.items !== undefined)) {
      frame.row = this.newRow(parent);
    } else if (isArray && (!parent || (this.frames.length === 1 && this.namesList(parent)))) {
      frame.items = 0;
      this.sawList = true;
      if (parent) Object.assign(parent, { holdsList: true, key: undefined });
    } else {
      this.place({ unusable: isArray ? 'a list' : 'an object' }, parent);
      if (parent) parent.holdsOther = true;
    }
    this.frames.push(frame);
  }

  private namesList({ key, row }: Frame): boolean {
    return row?.paymentId === undefined && LIST_NAMES.includes(key?.toLowerCase() ?? '');
  }

  private newRow(list: Frame | undefined): RawRow {
    const row: RawRow = { line: this.line, ...this.columns.fixed };
    if (list?.items !== undefined) row.item = ++list.items;
    return row;
  }

  private place(cell: Cell, frame: Frame | undefined): void {
    if (!frame || frame.items !== undefined) {
      this.rows.push({ ...this.newRow(frame), fault: 'A payment must be a JSON object.' });
      return;
    }
    if (frame.row) assign(frame.row, this.columns.match(frame.key), cell);
    frame.key = undefined;
  }
}

function assign(row: RawRow, { fields, unit }: Match, cell: Cell): void {
  for (const field of fields) {
    if (row[field] !== undefined) row.fault = `The object gives ${field} twice.`;
    row[field] = cell;
  }
  if (unit) row.unit = unit;
}
