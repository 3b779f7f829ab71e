import { encodeKey } from '../../contract/keys.js';
import { type AuditEntry, type AuditQuery, auditCopies, listAudit } from '../../operations/audit.js';
import { lookUpKey } from '../../operations/key-records.js';
import { styled } from '../output.js';
import type { Session } from '../session.js';
import { printCsv } from '../views/csv.js';
import { outcomeOf, showMore, time } from '../views/words.js';

const COLUMNS = ['at', 'by', 'action', 'summary', 'reason', 'outcome', 'command'];

export async function audit(
  session: Session,
  typed: string | undefined,
  options: AuditQuery & { csv?: boolean },
): Promise<boolean> {
  const { out } = session;
  const deployment = await session.deployment();
  // The trail outlasts the records.
  const key = typed === undefined ? undefined : ((await lookUpKey(deployment, typed))?.key ?? encodeKey(typed));
  const { items, next } = await listAudit(deployment, { ...(options.csv && { limit: Infinity }), ...options, key });
  if (options.csv) {
    await printCsv(out, COLUMNS, items, (entry) => ({ ...entry, at: time(entry.at), outcome: outcomeOf(entry) }));
    return true;
  }
  const withCopies = async (entry: AuditEntry): Promise<object> =>
    entry.action === 'forget' || entry.action === 'resolve'
      ? { ...entry, copies: await auditCopies(deployment, entry.id) }
      : entry;
  if (out.isJson) out.json({ entries: await Promise.all(items.map(withCopies)), next });
  for (const entry of items) {
    const { at, by, summary, reason, command } = entry;
    const outcome = outcomeOf(entry);
    out.page.line(`${time(at)}  `, styled('bold', summary), outcome && ` (${outcome})`);
    out.page.indented().line(`by ${by}`, reason && `: ${reason}`);
    out.page.indented().line(styled('dim', command));
  }
  if (items.length === 0) out.page.line('No change is recorded.');
  showMore(out.page, next);
  return true;
}
