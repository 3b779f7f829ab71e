// The plans of the changes to one key.
import type { VNode } from 'preact';
import { printable, rerunMoneyText } from '../../../operations/words.js';
import { Forecast } from '../parts/forecast.js';
import { Action, Facts, Table } from '../parts/layout.js';
import { Notice } from '../parts/states.js';
import { Badge, Cause, Json, KeyLink, Stored, Time } from '../parts/text.js';
import type { PlanViewOf } from './plan-view.js';

const onward = (key: string, redrive?: string): VNode => (
  <>
    {redrive && (
      <Action to="/redrive" query={{ key }} primary>
        Redrive it
      </Action>
    )}
    <Action to="/key" query={{ key }}>
      See the key
    </Action>
  </>
);

export const rerunPlan: PlanViewOf<'rerun'> = {
  name: 'Rerun',
  plan({ key, steps, runs, money, again, resumes }) {
    const raised = Object.entries(runs)
      .map(([step, { run }]) => `run ${run} of ${step}`)
      .join(', ');
    return (
      <>
        {resumes ? (
          <Notice tone="info" title="This rerun has already taken effect">
            At <Time at={resumes.at} />. No step is raised a second time.
          </Notice>
        ) : (
          <Notice tone={money?.again ? 'bad' : 'warn'} title={`Start ${raised}.`}>
            {rerunMoneyText({ money })} {!money?.again && again.length > 0 && 'What the earlier run did is not undone.'}
          </Notice>
        )}
        <Facts rows={{ Key: <KeyLink name={key} /> }} />
        <Forecast steps={steps} />
      </>
    );
  },
  consent: ({ resumes, runs }) => (resumes ? 'Finish the rerun' : `Run ${Object.keys(runs).join(', ')} again`),
  isRisky: ({ resumes }) => !resumes,
  ending: ({ ending }, { key }) => ({
    tone: ending === 'completed' ? 'good' : 'warn',
    title: ending ? `The rerun has ended as ${ending}` : 'The rerun goes on, unwatched',
    next: onward(key),
  }),
};

export const resolvePlan: PlanViewOf<'resolve'> = {
  name: 'Resolve',
  plan({ request: { step, notDone }, key, now, output, changes, warnings }) {
    const name = printable(step);
    const rows = {
      Key: <KeyLink name={key} />,
      Now: (
        <>
          <Badge state={now.state} /> since <Time at={now.updatedAt} />
        </>
      ),
      Error: now.error && <Cause error={now.error} />,
      Output: !notDone && <Json value={output} />,
    };
    return (
      <>
        {!changes && <Notice tone="plain" title="It has already been resolved in this way." />}
        {changes && notDone && (
          <Notice tone="bad" title={`Record that ${name} had no effect, so that it runs again.`}>
            If it had one, that doubles it.
          </Notice>
        )}
        {changes && !notDone && (
          <Notice tone="info" title={`Record ${name} as done, so that it never runs for this key.`} />
        )}
        {warnings.map((warning) => (
          <Notice key={warning} tone="warn" title={printable(warning)} />
        ))}
        <Facts rows={rows} />
      </>
    );
  },
  consent: ({ changes, request }) => (changes ? `Resolve as ${request.notDone ? 'not done' : 'done'}` : undefined),
  isRisky: ({ request }) => request.notDone === true,
  ending: ({ blockers, redrive }, { key }) => ({
    tone: 'good',
    title: 'Resolved',
    detail:
      blockers.length > 0
        ? printable(`Still to resolve: ${blockers.join(', ')}.`)
        : redrive && 'A redrive finishes its workflow.',
    next: (
      <>
        {onward(key, redrive)}
        <Action to="/unknown">Back to the queue</Action>
      </>
    ),
  }),
};

const EFFECT = {
  yes: 'It had its effect, which is not undone, and may happen again.',
  perhaps: 'It may have had its effect, and may have it again.',
  no: 'It had no effect.',
};

export const forgetPlan: PlanViewOf<'forget'> = {
  name: 'Forget',
  plan({ request: { step }, key, records, workflows, changes, resumes }) {
    const subject = printable(step === undefined ? key : `${step} of ${key}`);
    if (!changes) return <Notice tone="plain" title={`${subject} is already forgotten.`} />;
    const afterwards =
      step === undefined
        ? 'Whatever next comes in under this key is new, and runs every step: the old input too.'
        : 'Its workflow is reopened as failed. The next redrive runs this step again, and skips what else is done.';
    return (
      <>
        <Notice tone="bad" title={`${resumes ? 'Finish forgetting' : 'Forget'} ${subject}.`}>
          {workflows.length > 0 && afterwards}
        </Notice>
        <Table
          rows={records}
          columns={[
            ['Record', (record) => <Stored text={record.step} />],
            ['Effect', ({ effect }) => EFFECT[effect], 'wide'],
            records.some(({ amount }) => amount) && ['Amount', ({ amount }) => amount, 'number'],
          ]}
        />
      </>
    );
  },
  consent: ({ changes }) => (changes ? 'Forget these records' : undefined),
  isRisky: () => true,
  doing: ({ waitSeconds }) => `Waiting ${waitSeconds} s, until no cache holds the old records…`,
  ending: ({ redrive }, { key }) => ({
    tone: 'good',
    title: 'Forgotten',
    detail: 'The audit trail has a copy.',
    next: onward(key, redrive),
  }),
};
