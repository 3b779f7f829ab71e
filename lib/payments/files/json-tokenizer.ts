import { Tokenizer } from '@streamparser/json';

const MAX_CODES = 4096;
const decoder = new TextDecoder();

/** Gathers a token. The library's own makes a string of each character, which took a quarter of a file's time. */
class TokenText {
  /** The library needs it only for offsets, which nothing here reads. */
  readonly byteLength = 0;
  private text = '';
  private codes: number[] = [];

  appendChar(code: number): void {
    if (this.codes.push(code) === MAX_CODES) this.toString();
  }

  appendCharCode(code: number): void {
    this.appendChar(code);
  }

  appendBuf(bytes: Uint8Array, start?: number, end?: number): void {
    this.text = this.toString() + decoder.decode(bytes.subarray(start, end));
  }

  reset(): void {
    this.text = '';
    if (this.codes.length > 0) this.codes = [];
  }

  toString(): string {
    this.text += String.fromCharCode(...this.codes);
    this.codes = [];
    return this.text;
  }
}

/** Keeps a number's digits, which a float would round. */
export class ExactTokenizer extends Tokenizer {
  constructor() {
    super();
    // Only for speed. A `TextEncoder` is slow for as little as a line.
    const encoder = { encode: (text: string): Buffer => Buffer.from(text) };
    Object.assign(this, { encoder, bufferedString: new TokenText(), bufferedNumber: new TokenText() });
  }

  protected override parseNumber(digits: string): number {
    return digits as unknown as number;
  }
}
