// The shells' scripts and their protocol are @bomb.sh/tab's. The candidates are read from the commander definitions
// here, because tab's own adapter completes no path, no -C and no second value of a flag such as --agent.

import { ShellCompDirective, script } from '@bomb.sh/tab';
import type { Argument, Command, Option } from 'commander';
import { list, SkillmountError } from '../library/index.ts';
import { AGENT_FOLDERS, expandTilde } from '../library/plumbing.ts';

type Candidate = [value: string, description?: string];

/** What the words before the cursor have settled. */
interface Position {
  command: Command;
  /** The flag that the next word is a value of. */
  option?: Option;
  /** How many arguments the command has been given. */
  given: number;
  /** Whether `--` has ended the flags. */
  literal: boolean;
  cwd?: string;
}

/** A value with one of these names in the help is left to the shell, which completes it as a path. */
const PATH = /^(dir|file|target|source|command)$/;

// tab's script cannot be read twice, reads past the cursor, and does not let bash fall back on paths.
const BASH_START = 'if ! declare -F _skillmount >/dev/null; then';
const BASH_END = `_skillmount() {
    local COMP_WORDS=("\${COMP_WORDS[@]:0:COMP_CWORD+1}")
    __skillmount_complete
}
fi
complete -o default -F _skillmount skillmount`;

export function printScript(shell: string): void {
  if (shell === 'bash') console.log(BASH_START);
  script(shell, 'skillmount', 'skillmount');
  if (shell === 'bash') console.log(BASH_END);
}

/** The last of `words` is the one being typed. Prints a line for each candidate, then what else the shell may offer. */
export async function printCandidates(program: Command, words: string[]): Promise<void> {
  const all = [...words.slice(0, -1).flatMap(splitValue), ...splitValue(words.at(-1) ?? '')];
  const typed = all.pop() ?? '';
  const found = await candidates(locate(program, all), typed);
  for (const [value, description = ''] of found ?? []) {
    if (value.startsWith(typed)) console.log(`${value}\t${description}`);
  }
  const { ShellCompDirectiveDefault: paths, ShellCompDirectiveNoFileComp: nothing } = ShellCompDirective;
  console.log(`:${found ? nothing : paths}`);
}

/** `--format=tar` is `--format tar`. */
function splitValue(word: string): string[] {
  return /^(--[^=]+)=(.*)$/s.exec(word)?.slice(1) ?? [word];
}

function locate(program: Command, words: string[]): Position {
  const at: Position = { command: program, given: 0, literal: false };
  for (const word of words) {
    if (word === '--') {
      at.literal = true;
      at.option = undefined;
    } else if (word.startsWith('-') && !at.literal) {
      at.option = flagsOf(at.command).find(({ long, short, required }) => required && [long, short].includes(word));
    } else if (at.option) {
      if (at.option.short === '-C') at.cwd = expandTilde(word, process.env);
      if (!at.option.variadic) at.option = undefined;
    } else {
      const subcommand = at.command.commands.find((command) => command.name() === word);
      if (subcommand) at.command = subcommand;
      else at.given++;
    }
  }
  return at;
}

/** Gives `undefined` where a path belongs, so that the shell completes it. */
async function candidates(at: Position, typed: string): Promise<Candidate[] | undefined> {
  const { command, option, given } = at;
  if (typed.startsWith('-') && !at.literal)
    return flagsOf(command).map(({ long, short = '', description }) => [long ?? short, description]);
  if (option?.name() === 'skill' && command.name() === 'diff') return pinnedSkills(at.cwd);
  if (option) return valuesOf(option, /<([\w:-]+)/.exec(option.flags)?.[1] ?? '');
  const subcommands = command.createHelp().visibleCommands(command);
  if (subcommands.length > 0) return subcommands.map((each) => [each.name(), each.description()]);
  const argument = command.registeredArguments.find(({ variadic }, index) => variadic || index === given);
  if (!argument) return [];
  return argument.name() === 'name' ? pinnedSkills(at.cwd) : valuesOf(argument, argument.name());
}

function flagsOf(command: Command): Option[] {
  const help = Object.assign(command.createHelp(), { showGlobalOptions: true });
  return [...help.visibleOptions(command), ...help.visibleGlobalOptions(command)];
}

function valuesOf(parameter: Argument | Option, valueName: string): Candidate[] | undefined {
  if (parameter.argChoices) return parameter.argChoices.map((choice) => [choice]);
  if (parameter.name() === 'agent') return Object.entries(AGENT_FOLDERS);
  return PATH.test(valueName) ? undefined : [];
}

/** Offers names alone. They are checked when the lock is read, but a description is a stranger's text. */
async function pinnedSkills(cwd: string | undefined): Promise<Candidate[]> {
  try {
    return (await list({ cwd })).skills.map(({ name }) => [name]);
  } catch (error) {
    // Outside a project, or with a broken lock, there is nothing to offer.
    if (error instanceof SkillmountError) return [];
    throw error;
  }
}
