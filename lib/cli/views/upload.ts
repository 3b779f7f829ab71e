import type { UploadProgress } from '../../operations/upload.js';
import { tally } from './words.js';

export function uploadProgress({ upload, completed, declined, failed, unknown, setAside }: UploadProgress): string {
  if (!upload) return 'waiting to be read';
  if (upload.state === 'unreadable') return `cannot be read: ${upload.error}`;
  const { known, conflicting, rejected, repeated } = upload.counts;
  const rows = tally({ new: upload.counts.new, 'already known': known, conflicting, rejected, repeated });
  if (upload.state === 'reading')
    return `being read${upload.error ? `, after an attempt that failed: ${upload.error}` : ''}`;
  return [rows || 'no rows', tally({ completed, declined, failed, unknown, 'set aside': setAside })]
    .filter(Boolean)
    .join(' → ');
}
