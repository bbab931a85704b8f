import type { Digest } from '../../cache/digest.ts';
import { shellCommand, shellQuote } from '../../support/text.ts';
import { html, type Markup } from '../markup.ts';
import { showsEverything } from '../scope.ts';
import { short, type Visit } from './visit.ts';

const LOOPBACK = /(?<=^http:\/\/)(localhost|127(\.\d+){3}|\[::1\])(?=[:/]|$)/;

/** The commands that use a set. Each runs as it is pasted, and none holds a token. */
export function commands(visit: Visit, set: Digest): Markup {
  const { origin, auth } = visit;
  const fetchFrom = (url: string) => shellCommand(['skillmount', 'fetch', '--from', url, '--set', set]);
  const folder = `skills-${short(set)}`;
  const curl = `curl -fsS ${auth ? '-u ":$SKILLMOUNT_TOKEN" ' : ''}${shellQuote(`${origin}/-/sets/${set}.tar`)}`;
  const steps = [
    ...(auth ? tokenSteps(visit, set) : []),
    step('In a worktree that pins these skills, link them:', shellCommand(['skillmount', 'place', '--from', origin])),
    step('Anywhere else, copy the set into the cache:', fetchFrom(origin)),
    step('Without skillmount, unpack it into a new folder:', `mkdir ${folder} && ${curl} | tar -x -C ${folder}`),
    LOOPBACK.test(origin) &&
      step(
        html`A container on Linux needs <code>--network host</code> for those. Under Docker Desktop or Podman's machine, the server has another name:`,
        fetchFrom(origin.replace(LOOPBACK, 'host.docker.internal')),
      ),
  ];
  return html`<details class="box"><summary>Use this set</summary><div class="inside">${steps}</div></details>`;
}

function tokenSteps({ scope }: Visit, set: Digest): Markup[] {
  if (!showsEverything(scope)) {
    const label = 'First run this, and paste the token that you signed in with:';
    return [step(label, 'read -r SKILLMOUNT_TOKEN && export SKILLMOUNT_TOKEN')];
  }
  const token = `$(skillmount token --set ${set})`;
  return [
    step('First, on the server, take a token that shows this set alone:', `export SKILLMOUNT_TOKEN="${token}"`),
    step(
      'For a container or another machine, run this on the server instead, and paste there the line that it prints:',
      `echo "export SKILLMOUNT_TOKEN=${token}"`,
    ),
  ];
}

function step(label: string | Markup, command: string): Markup {
  return html`<p class="soft">${label}</p><div class="command"><pre>${command}</pre><button aria-live="polite">Copy</button></div>`;
}
