// A workbook's container: a zip of XML parts, each unpacked as a stream and within limits.
import type { FileHandle } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { crc32 } from 'node:zlib';
import { decode, Parser } from 'saxen';
import yauzl, { type Entry } from 'yauzl';
import { FileUnreadable } from '../../intake/index.js';
import { LIMITS } from './limits.js';
import { byteStream } from './text.js';

const MAX_ENTRIES = 10_000;
const MAX_XML_NESTING = 64;
/** A small part may pack very well without being a threat. */
const RATIO_APPLIES_FROM_BYTES = 8 * 2 ** 20;
/** Markup makes a row several times longer than its text. */
const MAX_BYTES_WITHOUT_PROGRESS = 4 * LIMITS.rowLength;

export interface XmlListener {
  open?(name: string, attributes: () => Record<string, string>): void;
  text?(text: string): void;
  close?(name: string): void;
}

export interface Parts {
  has(path: string): boolean;
  /** Feeds a part to a listener, and pauses after each chunk. Elements this deep are limited in length. */
  stream(path: string, maxBytes: number, listener: XmlListener, unitDepth?: number): AsyncIterable<void>;
}

export const damaged = (detail: string): FileUnreadable =>
  new FileUnreadable(`The workbook is damaged or incomplete: ${detail}. Save it again.`);

/** A failure of the disk has a `syscall`, and may pass. Any other lies in the file. */
function explained(error: unknown): unknown {
  if (error instanceof FileUnreadable || 'syscall' in (error as Error)) return error;
  return damaged(
    (error as Error).message
      .split(/\n|\. /)[0]
      ?.replace(/[^ -~]/g, '?')
      .slice(0, 120) ?? '',
  );
}

class HandleReader extends yauzl.RandomAccessReader {
  constructor(private readonly file: FileHandle) {
    super();
  }

  override _readStreamForRange(start: number, end: number): Readable {
    return byteStream(this.file, start, end);
  }
}

function listEntries(file: FileHandle, size: number): Promise<[yauzl.ZipFile, Map<string, Entry>]> {
  return new Promise((resolve, reject) => {
    yauzl.fromRandomAccessReader(
      new HandleReader(file),
      size,
      { autoClose: false, lazyEntries: true },
      (error, zip) => {
        if (error) return reject(error);
        if (zip.entryCount > MAX_ENTRIES) return reject(new FileUnreadable('The workbook has too many parts.'));
        const entries = new Map<string, Entry>();
        zip.on('entry', (entry: Entry) => {
          entries.set(entry.fileName.toLowerCase(), entry);
          zip.readEntry();
        });
        zip.on('error', reject).on('end', () => resolve([zip, entries]));
        zip.readEntry();
      },
    );
  });
}

export async function openParts(file: FileHandle, size: number): Promise<Parts> {
  const [zip, entries] = await listEntries(file, size).catch((error) => Promise.reject(explained(error)));

  async function* stream(path: string, maxBytes: number, listener: XmlListener, unitDepth = 2): AsyncIterable<void> {
    const entry = entries.get(path.toLowerCase());
    if (!entry) throw damaged('one of its parts is missing');
    // The library fails a part that unpacks to more than it declares, so the declared size can be trusted.
    const allowed = Math.max(RATIO_APPLIES_FROM_BYTES, entry.compressedSize * LIMITS.packingRatio);
    if (entry.uncompressedSize > Math.min(maxBytes, allowed)) {
      const megabytes = Math.ceil(entry.uncompressedSize / 2 ** 20);
      throw new FileUnreadable(`A part of the workbook unpacks to ${megabytes} MB, past the limit. Save it as CSV.`);
    }
    let sinceUnit = 0;
    const parser = xmlParser(listener, (depth) => {
      if (depth <= unitDepth) sinceUnit = 0;
    });
    try {
      const bytes = await new Promise<Readable>((resolve, reject) =>
        zip.openReadStream(entry, (error, opened) => (error ? reject(error) : resolve(opened))),
      );
      const decoder = new TextDecoder();
      let checksum = 0;
      for await (const chunk of bytes) {
        checksum = crc32(chunk, checksum);
        sinceUnit += chunk.length;
        parser.write(decoder.decode(chunk, { stream: true }));
        if (sinceUnit > MAX_BYTES_WITHOUT_PROGRESS) throw new FileUnreadable('A row of the workbook is too long.');
        yield;
      }
      // The library leaves this check to its caller, and a flipped bit can be another amount.
      if (checksum !== entry.crc32) throw damaged('a checksum does not match');
      parser.end();
    } catch (error) {
      throw explained(error);
    }
  }
  return { has: (path) => entries.has(path.toLowerCase()), stream };
}

/** Some writers put each character outside ASCII as a reference, and the library cuts those to 16 bits. */
const decodeText = (text: string): string =>
  decode(
    text.replace(/&#(x[\da-f]+|\d+);/gi, (reference, digits: string) => {
      const code = Number(`0${digits}`);
      return code > 0xffff ? String.fromCodePoint(code) : reference;
    }),
  );

const withoutPrefix = (name: string): string => name.slice(name.indexOf(':') + 1);

function xmlParser(listener: XmlListener, onClosed: (depth: number) => void): Parser {
  const parser = new Parser();
  let depth = 0;
  parser.on('openTag', (name, attributes) => {
    if (++depth > MAX_XML_NESTING) throw damaged('its XML is nested too deeply');
    listener.open?.(withoutPrefix(name), attributes);
  });
  parser.on('closeTag', (name) => {
    listener.close?.(withoutPrefix(name));
    onClosed(depth--);
  });
  parser.on('text', (text) => listener.text?.(text.includes('&') ? decodeText(text) : text));
  parser.on('cdata', (text) => listener.text?.(text));
  parser.on('error', () => {
    throw damaged('its XML is malformed');
  });
  return parser;
}
