import { autocompleteMultiselect, isCancel } from '@clack/prompts';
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
    options: offered.map(({ name, description }) => ({
      value: name,
      label: name,
      hint: printable(summary(description, Math.max(20, (process.stderr.columns || 80) - name.length - 14))),
    })),
    filter: (search, { value }) => fits(search, value),
    maxItems: 12,
    required: true,
    output: process.stderr,
    signal,
  });
  if (!isCancel(picked)) return picked;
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
