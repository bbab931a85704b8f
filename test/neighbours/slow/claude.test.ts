import { converse } from '../../../scripts/agents/model.ts';
import { compare } from '../compare.ts';

const TASK = 'The task of the subagent';

/** Claude Code's three ways to make a worktree: its flags, and the tool call that starts it off. */
const WAYS = {
  'claude --worktree': { flags: ['--worktree'] },
  EnterWorktree: { call: { name: 'EnterWorktree', input: {} } },
  'an isolated subagent': {
    call: {
      name: 'Agent',
      input: { description: 'Look', prompt: TASK, isolation: 'worktree', run_in_background: false },
    },
  },
};

for (const [way, { flags = [], call }] of Object.entries(WAYS)) {
  compare(`${way} works in a new worktree`, {
    async observe({ run, world, project }) {
      const log = world.path('folder.log');
      const pwd = () => ({ name: 'Bash', input: { command: `pwd > ${log}` } });
      // A subagent starts a conversation of its own, so it comes to the first step again.
      const first = (told) => (call && !told.includes(TASK) ? call : pwd());
      await run(['rm', '-f', log]);
      await converse(way === 'EnterWorktree' ? [first, pwd] : [first], (url) =>
        run(['claude', '-p', 'hi', '--permission-mode', 'bypassPermissions', ...flags], {
          env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: 'mock' },
        }),
      );
      return (await run(['cat', log])).replace(project, '').replace(/(?<=worktrees\/).*/, '<name>');
    },
    expected: /^\/\.claude\/worktrees\/<name>$/m,
  });
}
