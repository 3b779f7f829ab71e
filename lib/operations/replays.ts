// Which steps a restart replayed. A replay writes nothing, so an operator's restart notes how far the work had come.
import { isActive, type WorkflowRecord } from '../contract/records.js';

/** Part of the restart's own write. */
export const noteRestart = ({ updatedAt }: WorkflowRecord): Partial<WorkflowRecord> => ({ restartedAfter: updatedAt });

/** Whether a step that completed at `doneAt` did so before the latest restart, and that start has come past it. */
export function wasReplayed(record: WorkflowRecord, steps: string[], step: string, doneAt: number): boolean {
  if (doneAt > (record.restartedAfter ?? 0) || isActive(record) || record.error?.name === 'Forgotten') return false;
  return record.state === 'completed' || steps.indexOf(step) < steps.indexOf(record.step ?? '');
}
