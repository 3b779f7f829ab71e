// Finds the rows of a file that share a payment id, in eight bytes a row.
import { hash } from 'node:crypto';
import type { Payment } from '../payment.js';
import { Fault } from './cells.js';
import { TextList } from './text-list.js';

const MAX_KEPT_LENGTH = 100;

/** 53 bits. Two ids with one hash only cost a closer look. */
function quickHash(id: string): number {
  let high = 0x811c9dc5;
  let low = 0x2545f491;
  for (let index = 0; index < id.length; index++) {
    const code = id.charCodeAt(index);
    high = Math.imul(high ^ code, 0x01000193);
    low = Math.imul(low ^ code, 0x5bd1e995);
    low ^= low >>> 15;
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}

function sortedIndexOf(sorted: Float64Array, value: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle] as number) < value) low = middle + 1;
    else high = middle;
  }
  return sorted[low] === value ? low : -1;
}

/** Equal for rows that mean the same. An id holds no line break. */
function contentOf(row: Payment | Fault): string {
  const text =
    row instanceof Fault ? row.reason : `${row.amountMinor}${row.currency}${row.customerId}\n${row.description ?? ''}`;
  return text.length > MAX_KEPT_LENGTH ? hash('sha256', text, 'base64') : text;
}

/** Use `count` on every row with an id, then `compare` on each if `suspectAny`, then `verdict` on each, all in one order. */
export class SharedIds {
  /** One for each row; after `suspectAny`, each that came again, once. */
  private hashes = new Float64Array(1024);
  private length = 0;
  /** Each suspect id has a place, counted from 1, in the lists below. They are flat, as a file may be repeated whole. */
  private placeOfHash = new Uint32Array(0);
  private readonly placeOfCollided = new Map<string, number>();
  private placeOfRow = new Uint32Array(0);
  /** The id and the content of its first row. */
  private readonly firstRows = new TextList();
  private firstLines = new Uint32Array(0);
  /** The first line that differs from the first. */
  private otherLines = new Uint32Array(0);
  private taken = new Uint8Array(0);
  private compared = 0;
  private judged = 0;

  constructor(private readonly hashOf = quickHash) {}

  count(id: string): void {
    if (this.length === this.hashes.length) {
      const larger = new Float64Array(this.length * 2);
      larger.set(this.hashes);
      this.hashes = larger;
    }
    this.hashes[this.length++] = this.hashOf(id);
  }

  suspectAny(): boolean {
    const sorted = this.hashes.subarray(0, this.length).sort();
    let suspects = 0;
    for (let index = 1; index < sorted.length; index++) {
      const value = sorted[index] as number;
      if (value === sorted[index - 1] && value !== sorted[index + 1]) sorted[suspects++] = value;
    }
    this.hashes = sorted.slice(0, suspects);
    if (suspects === 0) return false;
    // Pages that stay untouched cost nothing.
    const most = this.length + 1;
    this.placeOfHash = new Uint32Array(suspects);
    this.placeOfRow = new Uint32Array(most);
    this.firstLines = new Uint32Array(most);
    this.otherLines = new Uint32Array(most);
    this.taken = new Uint8Array(most);
    return true;
  }

  compare(id: string, line: number, payment: Payment | Fault): void {
    const row = this.compared++;
    const suspect = sortedIndexOf(this.hashes, this.hashOf(id));
    if (suspect < 0) return;
    const text = `${id}\n${contentOf(payment)}`;
    let place = this.placeOfCollided.get(id) ?? (this.placeOfHash[suspect] as number);
    const first = place ? (this.firstRows.at(place - 1) as string) : '';
    if (first !== text) {
      if (first.startsWith(`${id}\n`)) {
        this.otherLines[place] ||= line;
      } else {
        place = this.firstRows.push(text) + 1;
        this.firstLines[place] = line;
        if (first) this.placeOfCollided.set(id, place);
        else this.placeOfHash[suspect] = place;
      }
    }
    this.placeOfRow[row] = place;
  }

  /** Two lines that differ under the next row's id, or whether it is the first row that has it. */
  verdict(): 'first' | 'repeat' | [number, number] {
    const place = this.placeOfRow[this.judged++];
    if (!place) return 'first';
    if (this.otherLines[place]) return [this.firstLines[place] as number, this.otherLines[place]];
    if (this.taken[place]) return 'repeat';
    this.taken[place] = 1;
    return 'first';
  }
}
