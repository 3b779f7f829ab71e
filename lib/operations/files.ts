import { TABLE } from '../contract/records.js';
import { nameOf, type UploadRecord, uploadList } from '../intake/records.js';
import { getUpload, listUploads, rejectsCsv, type Upload, uploadRejects } from '../intake/uploads.js';
import type { Deployment } from './deployment.js';
import { Refused } from './errors.js';
import { isFile } from './filter.js';
import { printableLines } from './printable.js';
import { mapAhead } from './streams.js';

export type { Upload };

/** Newest first. */
export const listFiles = ({ store }: Deployment, { limit = 100 } = {}): Promise<Upload[]> =>
  listUploads(store.table, { limit });

/** The upload with an id, or those with a name, newest first. */
export async function findFiles({ store: { table } }: Deployment, idOrName: string): Promise<[Upload, ...Upload[]]> {
  const byId = idOrName === '' ? undefined : await getUpload(table, idOrName);
  if (byId) return [byId];
  // The index has each name, so only the uploads that bear this one are read in full.
  const all = { expression: '#list = :list', values: { list: uploadList(table.env) } };
  const ids: string[] = [];
  for await (const { id, key } of table.query<UploadRecord>(all, {
    IndexName: TABLE.index.name,
    ScanIndexForward: false,
  })) {
    if (isFile(idOrName, { id, name: nameOf(key) })) ids.push(id);
  }
  const uploads: Upload[] = [];
  for await (const upload of mapAhead(ids, (id) => getUpload(table, id))) if (upload) uploads.push(upload);
  const [newest, ...older] = uploads;
  if (!newest) throw new Refused(`No upload has the id or name "${idOrName}". See: onceflow files`);
  return [newest, ...older];
}

/** An upload's rejected and conflicting rows. */
export const fileRejects = ({ store }: Deployment, id: string): ReturnType<typeof uploadRejects> =>
  uploadRejects(store.table, id);

/** The same as CSV that is safe in a spreadsheet and on a terminal. */
export async function* fileRejectsCsv({ store }: Deployment, id: string): AsyncIterable<string> {
  for await (const chunk of rejectsCsv(store.table, id)) yield printableLines(chunk);
}
