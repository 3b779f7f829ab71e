// Everything that the CLI prints passes through here, which is what keeps stored text from acting on a terminal.
import { once } from 'node:events';
import { styleText } from 'node:util';
import { printable, printableLines } from '../operations/words.js';

export { printable, printableLines };

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';

/** Plain text, or text with a style. */
export type Span = string | number | undefined | false | { text: string; style?: Style };

export const styled = (style: Style | undefined, text: string | number): Span => ({ text: String(text), style });

const textOf = (span: Span): string =>
  span === undefined || span === false ? '' : printable(typeof span === 'object' ? span.text : String(span));

const MAX_COLUMN_WIDTH = 48;
const PROGRESS_GAP_MS = { terminal: 100, log: 5000 };

/** Text for people, on one stream or on none. */
export class Page {
  readonly #stream: NodeJS.WriteStream | undefined;
  readonly #beforeWrite: () => void;
  readonly #indent: string;

  constructor(stream: NodeJS.WriteStream | undefined, beforeWrite: () => void = () => {}, indent = '') {
    this.#stream = stream;
    this.#beforeWrite = beforeWrite;
    this.#indent = indent;
  }

  indented(spaces = 2): Page {
    return new Page(this.#stream, this.#beforeWrite, this.#indent + ' '.repeat(spaces));
  }

  line(...spans: Span[]): void {
    if (!this.#stream) return;
    this.#beforeWrite();
    this.#stream.write(`${`${this.#indent}${spans.map((span) => this.#paint(span)).join('')}`.trimEnd()}\n`);
  }

  /** Aligned columns. Numbers go to the right. */
  table(head: string[] | undefined, rows: Span[][]): void {
    const all = head ? [head.map((title) => styled('dim', title)), ...rows] : rows;
    const widths: number[] = [];
    for (const row of all) {
      for (const [column, cell] of row.entries()) {
        widths[column] = Math.min(Math.max(widths[column] ?? 0, textOf(cell).length), MAX_COLUMN_WIDTH);
      }
    }
    const padded = (cell: Span, column: number): Span[] => {
      const pad = ' '.repeat(Math.max(0, (widths[column] ?? 0) - textOf(cell).length));
      return typeof rows[0]?.[column] === 'number' ? [pad, cell, '  '] : [cell, pad, '  '];
    };
    for (const row of all) this.line(...row.flatMap(padded));
  }

  #paint(span: Span): string {
    const coloured = typeof span === 'object' && span.style && this.#stream?.isTTY && this.#stream.hasColors();
    return coloured ? styleText(span.style as Style, textOf(span), { validateStream: false }) : textOf(span);
  }
}

export class Output {
  readonly isJson: boolean;
  /** Standard output. With `--json` it prints nothing. */
  readonly page: Page;
  /** Standard error. */
  readonly aside: Page;
  #hasDocument = false;
  #progressShown = false;
  #progressAt = Date.now();

  constructor(isJson: boolean) {
    this.isJson = isJson;
    const clear = (): void => this.clearProgress();
    this.page = new Page(isJson ? undefined : process.stdout, clear);
    this.aside = new Page(process.stderr, clear);
  }

  /** The one document of `--json`. */
  json(document: object): void {
    if (!this.isJson || this.#hasDocument) return;
    this.#hasDocument = true;
    this.clearProgress();
    process.stdout.write(`${printable(JSON.stringify(document))}\n`);
  }

  /** Escaped in a pipe or a file too, as `head` or `cat` takes it to a terminal. */
  async csv(chunks: AsyncIterable<string> | Iterable<string>): Promise<void> {
    this.clearProgress();
    for await (const chunk of chunks) {
      if (!process.stdout.write(printableLines(chunk))) await once(process.stdout, 'drain');
    }
  }

  /** One line that is rewritten on a terminal, and repeated now and then in a log. */
  progress(text: string): void {
    const { stderr } = process;
    if (Date.now() - this.#progressAt < PROGRESS_GAP_MS[stderr.isTTY ? 'terminal' : 'log']) return;
    this.#progressAt = Date.now();
    this.clearProgress();
    this.#progressShown = stderr.isTTY === true;
    stderr.write(stderr.isTTY ? printable(text).slice(0, (stderr.columns || 80) - 1) : `${printable(text)}\n`);
  }

  clearProgress(): void {
    if (!this.#progressShown) return;
    this.#progressShown = false;
    process.stderr.cursorTo(0);
    process.stderr.clearLine(0);
  }
}
