import { once } from 'node:events';
import { summarize } from '../../contract/errors.js';
import { SETTINGS_CONTEXT } from '../../contract/stack-settings.js';
import { goOffline } from '../../local/offline-env.js';
import { shellQuote } from '../../operations/command-line.js';
import { Refused, WrongUsage } from '../../operations/errors.js';
import { announceLocal } from '../local-state.js';
import { styled } from '../output.js';
import type { Session } from '../session.js';

interface Options {
  port: number;
  app?: string;
  context?: string[];
  logs?: boolean;
}

function contextOf(pairs: string[]): { context: Record<string, string>; settings: object } {
  const entries = pairs.map((pair) => {
    const [, name, value] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (name === undefined) throw new WrongUsage(`--context takes key=value, not "${pair}".`);
    return [name, value];
  });
  const { [SETTINGS_CONTEXT]: settings = '{}', ...context } = Object.fromEntries(entries);
  try {
    return { context, settings: JSON.parse(settings) };
  } catch (cause) {
    throw new WrongUsage(`The context value ${SETTINGS_CONTEXT} must be JSON.`, { cause });
  }
}

export async function local(session: Session, { port, app, context: pairs = [], logs }: Options): Promise<boolean> {
  const { out, options } = session;
  const { context, settings } = contextOf(pairs);
  const stopped = session.interruption();
  goOffline(process.env);
  const { startLocal } = await import('../../local/index.js');
  const running = await startLocal({
    port,
    app,
    settings,
    context: { ...(options.env && { env: options.env }), ...context },
    onLog: logs ? ({ functionName, text }) => out.aside.line(styled('dim', functionName), ' ', text.trim()) : undefined,
  }).catch((cause: NodeJS.ErrnoException) => {
    throw cause.code === 'EADDRINUSE' ? new Refused(`Port ${port} is in use: give another, or 0, to --port.`) : cause;
  });

  try {
    process.once('exit', announceLocal(running.env));
  } catch (error) {
    out.aside.line(`--local will not find this app (${summarize(error).message}). Its variables still work.`);
  }
  out.json({ env: running.env });
  out.page.line(
    styled('bold', `The app is running at ${running.url}, on simulators.`),
    ' Ctrl-C stops it, and its data goes.',
  );
  out.page.line('In another terminal, add --local to a command: ', styled('cyan', 'onceflow status --local'));
  out.page.line('Or point the CLI, the library and any AWS SDK at it:');
  out.page.line();
  for (const [name, value] of Object.entries(running.env)) out.page.line(`export ${name}=${shellQuote(value)}`);

  if (!stopped.aborted) await once(stopped, 'abort');
  await running.stop();
  return true;
}
