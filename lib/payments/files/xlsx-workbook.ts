// What a workbook's sheets have in common: their list, the shared text, and the number formats.
import { posix } from 'node:path';
import { decode } from 'saxen';
import { FileUnreadable } from '../../intake/index.js';
import { LIMITS } from './limits.js';
import { TextList } from './text-list.js';
import type { Parts, XmlListener } from './xlsx-parts.js';

export interface Workbook {
  /** The sheets that are not hidden. */
  sheets: { name: string; path: string }[];
  sharedText: TextList;
  /** The number format of each cell style; `undefined` where a number is shown as it is. */
  formats: (string | undefined)[];
}

/** Excel's own limit. */
const MAX_FORMAT_LENGTH = 255;

export const MAX_SHARED_LENGTH = 2 * LIMITS.descriptionLength;

type Attributes = Record<string, string>;

async function readAll(parts: Parts, path: string, maxBytes: number, listener: XmlListener, depth = 3): Promise<void> {
  for await (const _ of parts.stream(path, maxBytes, listener, depth));
}

/** Each element of a small part, with its parent's name. */
async function elementsOf(parts: Parts, path: string, ...names: string[]): Promise<[Attributes, string][]> {
  const found: [Attributes, string][] = [];
  const parents: string[] = [];
  await readAll(parts, path, LIMITS.otherPartBytes, {
    open(name, attributes) {
      if (names.includes(name)) found.push([{ ...attributes() }, parents.at(-1) ?? '']);
      parents.push(name);
    },
    close: () => void parents.pop(),
  });
  return found;
}

async function relationsOf(parts: Parts, path: string): Promise<{ id?: string; type: string; path: string }[]> {
  const folder = posix.dirname(path);
  const list = posix.join(folder, '_rels', `${posix.basename(path)}.rels`);
  if (!parts.has(list)) return [];
  return (await elementsOf(parts, list, 'Relationship')).map(([{ Id = '', Type = '', Target = '' }]) => ({
    id: Id,
    type: posix.basename(Type),
    path: posix.resolve('/', folder, decode(Target)).slice(1),
  }));
}

export async function readWorkbook(parts: Parts): Promise<Workbook> {
  const main = (await relationsOf(parts, '')).find(({ type }) => type === 'officeDocument')?.path;
  if (!main || !/workbook[^/]*\.xml$/i.test(main)) {
    throw new FileUnreadable('The file is a zip archive, but no xlsx workbook. Unpack it, or save it as CSV or xlsx.');
  }
  const relations = await relationsOf(parts, main);
  const pathOf = (wanted: string): string | undefined => relations.find(({ type }) => type === wanted)?.path;

  const listed = await elementsOf(parts, main, 'sheet');
  if (listed.length > LIMITS.sheets) throw new FileUnreadable(`The workbook has more than ${LIMITS.sheets} sheets.`);
  const sheets = listed.flatMap(([attributes]) => {
    const sheetId = Object.entries(attributes).find(([name]) => name.endsWith(':id'))?.[1];
    const relation = relations.find(({ id, type }) => id === sheetId && type === 'worksheet');
    const visible = (attributes.state ?? 'visible') === 'visible';
    return relation && visible ? [{ name: decode(attributes.name ?? ''), path: relation.path }] : [];
  });
  return {
    sheets,
    sharedText: await readSharedText(parts, pathOf('sharedStrings')),
    formats: await readFormats(parts, pathOf('styles')),
  };
}

/** Gathers the text of a string item or of a cell, without its formula or its phonetic guide. */
export class TextCollector {
  private value = '';
  private inside = false;
  private phonetic = false;

  open(name: string): void {
    if (name === 'rPh') this.phonetic = true;
    this.inside = !this.phonetic && (name === 't' || name === 'v');
  }

  text(text: string): void {
    if (this.inside) this.value += text;
  }

  close(name: string): void {
    if (name === 'rPh') this.phonetic = false;
    this.inside = false;
  }

  take(): string {
    const { value } = this;
    this.value = '';
    if (!value.includes('_x')) return value;
    return value.replace(/_x([0-9A-F]{4})_/gi, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)));
  }
}

async function readSharedText(parts: Parts, path: string | undefined): Promise<TextList> {
  const texts = new TextList();
  if (!path || !parts.has(path)) return texts;
  const collector = new TextCollector();
  const listener: XmlListener = {
    open: (name) => collector.open(name),
    text: (text) => collector.text(text),
    close(name) {
      collector.close(name);
      // Any number of cells can share one text, so its length must not cost each of them.
      if (name === 'si') texts.push(collector.take().slice(0, MAX_SHARED_LENGTH + 1));
    },
  };
  await readAll(parts, path, LIMITS.sharedTextBytes, listener, 2);
  return texts;
}

/** Stands in for the formats that a workbook gives only by number (ECMA-376, part 1, 18.8.30). */
function builtInFormat(id: number): string | undefined {
  if (id <= 1 || id === 49) return undefined;
  if (id === 9 || id === 10) return '0%';
  const isDate = (id >= 14 && id <= 22) || (id >= 27 && id <= 36) || (id >= 45 && id <= 47) || (id >= 50 && id <= 58);
  if (isDate) return 'yyyy-mm-dd';
  return id === 11 || id === 48 ? '0.00E+00' : '#,##0.00';
}

async function readFormats(parts: Parts, path: string | undefined): Promise<(string | undefined)[]> {
  const elements = path && parts.has(path) ? await elementsOf(parts, path, 'numFmt', 'xf') : [];
  const within = (parent: string): Attributes[] =>
    elements.filter(([, name]) => name === parent).map(([found]) => found);
  const custom = new Map(
    within('numFmts').map(({ numFmtId, formatCode = '' }) => [
      numFmtId,
      decode(formatCode).slice(0, MAX_FORMAT_LENGTH),
    ]),
  );
  return within('cellXfs').map(({ numFmtId = '0' }) => {
    const format = custom.get(numFmtId) ?? builtInFormat(Number(numFmtId));
    return /^(?:general|@|#|0_? ?)$/i.test(format ?? '@') ? undefined : format;
  });
}
