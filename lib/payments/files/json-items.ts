import { type ParsedTokenInfo, Tokenizer, TokenParser, TokenType } from '@streamparser/json';
import type { Cell, RawRow } from './cells.js';
import type { Columns, Match } from './columns.js';
import { LIMITS } from './limits.js';

/** The members under which an object may hold the list of payments. */
const LIST_NAMES = ['payments', 'data', 'records', 'rows', 'results', 'transactions'];
/** These can also be parts of one payment, so a list under them counts only if the object holds nothing else. */
const ENVELOPE_NAMES = [...LIST_NAMES, 'items', 'value', 'entries', 'list', 'content', 'result', 'response', 'body'];
/** Rows are held back for a little less text than a row may take. */
const MAX_HELD_LENGTH = 0.9 * LIMITS.rowLength;
const NO_LIST = `The object holds no payment. A list of them must stand under one of: ${ENVELOPE_NAMES.join(', ')}.`;

/** The syntax check sets and deletes each member, which is far quicker if all have one name. */
const ANY_STRING: ParsedTokenInfo = { token: TokenType.STRING, value: '', offset: 0 } as ParsedTokenInfo;

/** The text is not JSON, or is past a limit. The message completes a sentence about it. */
export class JsonFault extends Error {}

/** Keeps a number's digits, which a float would round. */
class ExactTokenizer extends Tokenizer {
  protected override parseNumber(digits: string): number {
    return digits as unknown as number;
  }
}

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
  /** Only names of an envelope lead here, from an object that is no payment so far. */
  inEnvelope?: boolean;
}

/** Picks the payments out of JSON text as it arrives, and keeps nothing else of it. */
export class JsonItems {
  /** The line that is being written. */
  line = 1;
  /** Whether a list of payments was met. */
  sawList = false;
  private rows: RawRow[] = [];
  /** The rows of an envelope, until it is clear that they are the payments. */
  private held: RawRow[] = [];
  private sinceRow = 0;
  private released = false;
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
    this.sinceRow += text.length;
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
    if (this.released || this.sinceRow > MAX_HELD_LENGTH) this.release();
    const { rows } = this;
    this.rows = [];
    if (rows.length > 0) this.sinceRow = 0;
    return rows;
  }

  private release(): void {
    this.released ||= this.held.some(({ paymentId }) => paymentId !== undefined);
    if (this.released) this.rows = this.rows.concat(this.held);
    this.held = [];
  }

  private closeOutermost(frame: Frame, row: RawRow): void {
    const holdsNothing = !frame.holdsList && row.paymentId === undefined;
    if (holdsNothing) this.release();
    if (this.released) {
      if (!holdsNothing) throw new JsonFault('ends an object with payments in several places. Keep one list');
      frame.holdsList = this.sawList = true;
    }
    if (frame.holdsOther && row.paymentId === undefined && row.amount === undefined) row.fault = NO_LIST;
    if (this.held.length > 0) this.held = [];
    this.released = false;
  }

  private add(row: RawRow, list: Frame | undefined): void {
    (list?.inEnvelope ? this.held : this.rows).push(row);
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
        if (!frame?.row) break;
        if (this.frames.length === 0) this.closeOutermost(frame, frame.row);
        // Beside a list, an amount or a currency is a summary. With an id it is a payment too, and is not passed over.
        if (!frame.holdsList || frame.row.paymentId !== undefined) this.add(frame.row, this.frames.at(-1));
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
    } else if (isArray && (!parent || (this.frames.length === 1 && this.leadsOn(parent, LIST_NAMES)))) {
      frame.items = 0;
      this.sawList = true;
      if (parent) Object.assign(parent, { holdsList: true, key: undefined });
    } else {
      if (parent && (this.frames.length === 1 || parent.inEnvelope) && this.leadsOn(parent, ENVELOPE_NAMES)) {
        frame.inEnvelope = true;
        if (isArray) frame.items = 0;
      }
      this.place({ unusable: isArray ? 'a list' : 'an object' }, parent);
      if (parent) parent.holdsOther = true;
    }
    this.frames.push(frame);
  }

  private leadsOn({ key, row }: Frame, names: string[]): boolean {
    return row?.paymentId === undefined && names.includes(key?.toLowerCase() ?? '');
  }

  private newRow(list: Frame | undefined): RawRow {
    const row: RawRow = { line: this.line, ...this.columns.fixed };
    if (list?.items !== undefined) row.item = ++list.items;
    return row;
  }

  private place(cell: Cell, frame: Frame | undefined): void {
    if (!frame || frame.items !== undefined) {
      this.add({ ...this.newRow(frame), fault: 'A payment must be a JSON object.' }, frame);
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
