import { autocompleteMultiselect, isCancel } from '@clack/prompts';
import type { OfferedSkill } from '../resolver/add.ts';
import { clearProgress, printable, summary } from './output.ts';

/** Asks which skills to add. Typing narrows the list, by name and then by description. */
export async function pickSkills(offered: OfferedSkill[], signal: AbortSignal): Promise<string[]> {
  clearProgress();
  const text = new Map(offered.map(({ name, description }) => [name, `${name} ${description}`.toLowerCase()]));
  const options = offered.map(({ name, description }) => ({
    value: name,
    label: name,
    hint: printable(summary(description, Math.max(20, (process.stderr.columns || 80) - name.length - 14))),
  }));
  const picked = await autocompleteMultiselect({
    message: `Which of these ${offered.length} skills?`,
    options() {
      const rank = ({ value }: { value: string }) => (matches(this.userInput, value) ? 0 : 1);
      return options.toSorted((a, b) => rank(a) - rank(b));
    },
    filter: (search, { value }) => matches(search, text.get(value)),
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
