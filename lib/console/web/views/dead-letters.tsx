import type { VNode } from 'preact';
import type { DeadLetter, DeadLetterPage } from '../../../operations/index.js';
import { useRead } from '../api.js';
import { Field, Form, fieldsOf, preview, Reason } from '../parts/form.js';
import { Card, type Column, Figure, Paged, View } from '../parts/layout.js';
import { Empty, Loaded } from '../parts/states.js';
import { Age, Cause, Stored } from '../parts/text.js';
import { href, navigate, type Query } from '../router.js';

const why = ({ error, body }: DeadLetter): VNode => (
  <div class="entry">
    <Cause error={error} />
    <code class="quiet">
      <Stored text={body} />
    </code>
  </div>
);

export const LETTER_COLUMNS: Column<DeadLetter>[] = [
  ['Queue', ({ queue }) => queue],
  ['Why, and the message', why, 'wide'],
  ['Age', ({ sentAt }) => <Age at={sentAt} />, 'number'],
];

function Letters({ list, query }: { list: DeadLetterPage; query: Query }): VNode {
  const { queue, error } = query;
  const { queues, total, partial } = list;
  const empty = (
    <Empty title={error ? 'No dead letter matches' : 'There are no dead letters'}>
      A message is set aside here when it can never succeed, or keeps failing.
    </Empty>
  );
  return (
    <>
      <div class="figures">
        {queues.map(({ name, deadLetters }) => (
          <Figure key={name} label={name} count={deadLetters} tone="bad" to={href('/dead-letters', { queue: name })} />
        ))}
      </div>
      {total > 0 && (
        <Card title="Send them back">
          <Form label="Preview the plan" submit={({ reason }) => preview('dlq', { queue, error, reason })}>
            <Reason />
          </Form>
        </Card>
      )}
      <Card
        title={total > 0 && 'Messages'}
        actions={partial && <span class="quiet">There are too many to page through. Filter to find others.</span>}
      >
        <Paged page={list} columns={LETTER_COLUMNS} empty={empty} />
      </Card>
    </>
  );
}

export function DeadLetters({ query }: { query: Query }): VNode {
  // Not live: SQS shows a message only by hiding it from others for a moment.
  const remote = useRead('dead-letters', query);
  return (
    <View title="Dead letters" lead="The messages that were set aside, and why." command={remote.data?.command}>
      <form class="filters" onSubmit={(event) => navigate(href('/dead-letters', fieldsOf(event)))}>
        <Field name="queue" label="Queue" initial={query.queue} />
        <Field name="error" label="Error holds" initial={query.error} />
        <button type="submit">Filter</button>
      </form>
      <Loaded remote={remote}>{(list) => <Letters list={list} query={query} />}</Loaded>
    </View>
  );
}
