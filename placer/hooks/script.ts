// Every hook runs one script in the repository's git folder, if it is there. Only that script names this machine's
// paths, so a hook that is committed or shared between repositories acts only where `hook install` was run.

import { existsSync, readFileSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import type { Worktree } from '../../resolver/repository.ts';
import type { Context } from '../../support/context.ts';
import { pathVariables } from '../../support/env.ts';
import { shellCommand, shellQuote } from '../../support/text.ts';
import { modeWithin, replaceFile } from '../../support/write.ts';

export const EVENTS = ['post-checkout', 'post-merge', 'post-rewrite', 'post-commit'];
export const SCRIPT = 'skillmount-hook';

/** The line that a hook needs. It cannot fail, and leaves the hook's standard input unread. */
export const CALL = `skillmount_hook="$(git rev-parse --git-common-dir)/${SCRIPT}"; [ ! -r "$skillmount_hook" ] || sh "$skillmount_hook" "$@" </dev/null || true`;
/** The same, for a file that a hook manager sources in every one of its hooks. */
export const SOURCED_CALL = `case "\${0##*/}" in ${EVENTS.join('|')}) ${CALL} ;; esac`;

export function scriptFile({ commonDir }: Worktree): string {
  return join(commonDir, SCRIPT);
}

/** Holds {@link SOURCED_CALL}, for lefthook. */
export function sourcedFile(worktree: Worktree): string {
  return `${scriptFile(worktree)}.rc`;
}

/** `command` starts skillmount without PATH. */
export function writeScript({ env }: Context, worktree: Worktree, command: readonly string[]): void {
  const kept = Object.entries(
    pathVariables(env, ['SKILLMOUNT_HOME', 'SKILLMOUNT_MOUNT_POINT', 'XDG_DATA_HOME', 'XDG_CONFIG_HOME']),
  ).map(([name, path]) => `[ ! -O "$0" ] || [ -n "\${${name}-}" ] || export ${name}=${shellQuote(path)}\n`);
  const programs = command.filter(isAbsolute);
  const script = `# Written by skillmount hook install. The arguments tell the hooks apart.
# Needs: ${JSON.stringify(programs)}
added=
case $#:\${3-} in
  # A checkout of files alone moves nothing.
  3:0) exit 0 ;;
  # A new worktree comes from a commit id of zeros.
  3:1) case $1 in *[!0]*) ;; *) added=--added ;; esac ;;
  # A commit matters only if it changes one of skillmount's files.
  0:) [ -n "$(git diff-tree -r -m --root --name-only HEAD -- '*skillmount*')" ] || exit 0 ;;
esac
${kept.join('')}if ${programs.map((path) => `[ -r ${shellQuote(path)} ]`).join(' && ') || 'true'}; then
  set -- ${shellCommand(command)}
elif command -v skillmount >/dev/null; then
  set -- skillmount
else
  # Another user of a shared repository may never have had skillmount.
  [ ! -O "$0" ] || echo 'skillmount: not placed: skillmount or Node has moved; run: skillmount hook install' >&2
  exit 0
fi
if ! said=$("$@" hook run $added 2>&1); then
  case $said in *'error: '*) said=\${said#*error: } ;; *) said='it did not run' ;; esac
  newline='
'
  case $said in *"\${newline}hint: "*) hint=\${said#*"\${newline}hint: "} ;; *) hint= ;; esac
  said="skillmount: not placed: \${said%%"$newline"*}; \${hint:+\${hint%%"$newline"*}; then }run: skillmount place"
fi
[ -z "$said" ] || printf '%s\\n' "$said" >&2
`;
  replaceFile(scriptFile(worktree), script, { mode: modeWithin(worktree.commonDir) });
}

/** A file that the script needs to start skillmount, and that is no longer there. */
export function missingProgram(worktree: Worktree): string | undefined {
  const listed = /^# Needs: (.*)/m.exec(readFileSync(scriptFile(worktree), 'utf8'))?.[1] ?? '[]';
  return (JSON.parse(listed) as string[]).find((path) => !existsSync(path));
}
