const BLOCK = 1024;

interface Block {
  bytes: Buffer;
  encoding: 'latin1' | 'utf16le';
  /** Where each text starts, and the last one ends. */
  offsets: Uint32Array;
}

/** Millions of short texts, kept outside the heap, where each would cost several times its length. */
export class TextList {
  private readonly blocks: Block[] = [];
  private latest: string[] = [];

  /** Returns the text's index. */
  push(text: string): number {
    if (this.latest.length === BLOCK) this.pack();
    return this.blocks.length * BLOCK + this.latest.push(text) - 1;
  }

  at(index: number): string | undefined {
    const block = this.blocks[Math.floor(index / BLOCK)];
    if (!block) return this.latest[index - this.blocks.length * BLOCK];
    const [start, end] = [block.offsets[index % BLOCK], block.offsets[(index % BLOCK) + 1]];
    return start === undefined ? undefined : block.bytes.toString(block.encoding, start, end);
  }

  private pack(): void {
    const joined = this.latest.join('');
    const [encoding, width] = /[\u0100-\uffff]/.test(joined) ? (['utf16le', 2] as const) : (['latin1', 1] as const);
    const offsets = new Uint32Array(BLOCK + 1);
    let end = 0;
    for (const [index, text] of this.latest.entries()) offsets[index + 1] = end += text.length * width;
    this.blocks.push({ bytes: Buffer.from(joined, encoding), encoding, offsets });
    this.latest = [];
  }
}
