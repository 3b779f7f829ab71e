import { getUpload, listUploads, rejectsCsv, type Upload, uploadRejects } from '../intake/uploads.js';
import type { Deployment } from './deployment.js';
import { Refused } from './errors.js';
import { isFile } from './filter.js';
import { printableLines } from './printable.js';

export type { Upload };

// How far back a name is looked for. An id finds an upload of any age.
const SEARCHED_UPLOADS = 10_000;

/** Newest first. */
export const listFiles = ({ store }: Deployment, { limit = 100 } = {}): Promise<Upload[]> =>
  listUploads(store.table, { limit });

/** The upload with an id, or those with a name, newest first. */
export async function findFiles(deployment: Deployment, idOrName: string): Promise<[Upload, ...Upload[]]> {
  const byId = idOrName === '' ? undefined : await getUpload(deployment.store.table, idOrName);
  if (byId) return [byId];
  const uploads = await listFiles(deployment, { limit: SEARCHED_UPLOADS });
  const [newest, ...older] = uploads.filter((upload) => isFile(idOrName, upload));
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
