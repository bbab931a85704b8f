import { Argument } from 'commander';
import type { Command } from '../command.ts';

export function defineCompletion(program: Command): void {
  const completion = () => import('../completion.ts');
  program
    .command('completion')
    .description('Print the script that makes Tab complete in your shell')
    .addArgument(new Argument('<shell>', 'the shell').choices(['bash', 'zsh', 'fish', 'powershell']))
    .examples(
      'eval "$(skillmount completion bash)"    in ~/.bashrc; needs the bash-completion package',
      'source <(skillmount completion zsh)     in ~/.zshrc, after compinit',
      'skillmount completion fish | source     in ~/.config/fish/config.fish',
    )
    .action(async (shell: string) => (await completion()).printScript(shell));
  // The scripts call this at each Tab.
  program
    .command('complete', { hidden: true })
    .argument('[words...]')
    .action(async (words: string[]) => (await completion()).printCandidates(program, words));
}
