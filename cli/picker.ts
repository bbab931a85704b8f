import { autocompleteMultiselect, confirm, isCancel } from '@clack/prompts';
import type { OfferedSkill } from '../library/index.ts';
import { clearProgress, printable, summary } from './output.ts';

/** Asks which skills to add. Typing narrows the list, by name, or if no name fits by description. */
export async function pickSkills(offered: OfferedSkill[], signal: AbortSignal): Promise<string[]> {
  clearProgress();
  const text = new Map(offered.map(({ name, description }) => [name, `${name} ${description}`.toLowerCase()]));
  // The prompt keeps its cursor on any skill that still fits, so ranking the list would not move it to the best.
  const hitsName = new Map<string, boolean>();
  const fits = (search: string, name: string) => {
    const byName = hitsName.get(search) ?? offered.some((skill) => matches(search, skill.name));
    hitsName.set(search, byName);
    return matches(search, byName ? name : text.get(name));
  };
  const picked = await autocompleteMultiselect({
    message: `Which of these ${offered.length} skills?`,
    options: offered.map(({ name, description, unshipped }) => ({
      value: name,
      label: unshipped ? `${name} (${unshipped})` : name,
      hint: printable(summary(description, Math.max(20, (process.stderr.columns || 80) - name.length - 14))),
    })),
    filter: (search, { value }) => fits(search, value),
    maxItems: 12,
    required: true,
    output: process.stderr,
    signal,
  });
  return answered(picked, signal);
}

/** What the plugin runs has been printed already. */
export async function confirmPlugin(name: string, signal: AbortSignal): Promise<boolean> {
  clearProgress();
  const message = `Pin ${name}, and let Claude Code run these for everyone on this project?`;
  return answered(await confirm({ message, initialValue: false, output: process.stderr, signal }), signal);
}

function answered<T>(answer: T, signal: AbortSignal): Exclude<T, symbol> {
  if (!isCancel(answer)) return answer as Exclude<T, symbol>;
  // The prompt reads Ctrl-C as a key, so the signal that it stands for has not been sent.
  if (!signal.aborted) process.emit('SIGINT', 'SIGINT');
  throw signal.reason;
}

function matches(search: string, text = ''): boolean {
  return search
    .toLowerCase()
    .split(' ')
    .every((word) => text.includes(word));
}
