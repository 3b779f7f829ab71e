import { applyRerun, planRerun, type RerunPlan, type RerunRequest } from '../../operations/rerun.js';
import { type Page, styled } from '../output.js';
import type { Session } from '../session.js';
import { forecastSpans } from '../views/forecast.js';
import { rerunMoneyText, state, time } from '../views/words.js';

function showPlan(page: Page, { key, steps, runs, money, resumes }: RerunPlan): void {
  if (resumes) {
    page.line(`This rerun of ${key} already took effect, at ${time(resumes.at)}. No step is raised a second time.`);
    return;
  }
  const raised = Object.entries(runs).map(([step, { run }]) => `run ${run} of ${step}`);
  page.line(styled('bold', `Rerun ${key}: `), raised.join(', '), '.');
  page.indented().line(...forecastSpans(steps));
  page.line(styled(money?.again ? 'red' : undefined, rerunMoneyText({ money })));
}

export async function rerun(
  session: Session,
  key: string,
  { dryRun, ...options }: Omit<RerunRequest, 'key'> & { dryRun?: boolean },
): Promise<boolean> {
  const deployment = await session.deployment();
  const plan = await planRerun(deployment, { key, ...options });
  return session.change({
    plan,
    showPlan,
    changes: !plan.resumes,
    dryRun,
    apply: (signal) => applyRerun(deployment, plan, { signal }),
    showResult(page, { raised, ending }) {
      if (ending) page.line(`${plan.key}: `, state(ending));
      else if (options.wait) page.line('The wait was interrupted. The rerun goes on.');
      else if (raised) page.line('The rerun has started.');
      return !options.wait || ending === 'completed' || ending === 'declined';
    },
  });
}
