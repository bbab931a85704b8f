#!/usr/bin/env node
import { subscribe } from 'node:diagnostics_channel';
import { CommanderError } from 'commander';
import { SkillmountError } from '../library/index.ts';
import { hasCode } from '../library/plumbing.ts';
import manifest from '../package.json' with { type: 'json' };
import { Command, Interrupted } from './command.ts';
import { defineAdd } from './commands/add.ts';
import { defineCompletion } from './commands/completion.ts';
import { defineContainerArgs } from './commands/container-args.ts';
import { defineDiff } from './commands/diff.ts';
import { defineDoctor } from './commands/doctor.ts';
import { defineExec } from './commands/exec.ts';
import { defineExport } from './commands/export.ts';
import { defineFetch } from './commands/fetch.ts';
import { defineFind } from './commands/find.ts';
import { defineGc } from './commands/gc.ts';
import { defineHook } from './commands/hook.ts';
import { defineImport } from './commands/import.ts';
import { defineList } from './commands/list.ts';
import { defineMount } from './commands/mount.ts';
import { definePatch } from './commands/patch.ts';
import { definePlace } from './commands/place.ts';
import { defineRemove } from './commands/remove.ts';
import { defineServe } from './commands/serve.ts';
import { defineService } from './commands/service.ts';
import { defineStatus } from './commands/status.ts';
import { defineToken } from './commands/token.ts';
import { defineUnmount } from './commands/unmount.ts';
import { defineUnplace } from './commands/unplace.ts';
import { defineUpdate } from './commands/update.ts';
import { defineVerify } from './commands/verify.ts';
import { clearProgress, printable, printError } from './output.ts';

const HELP_HINT = 'add --help to see the options and examples';
// The flag is looked for before parsing, since a parse error must be printed as JSON too.
const json = process.argv.find((word) => word === '--json' || word === '--') === '--json';

const program = new Command('skillmount')
  .description('Pinned, read-only skills for coding agents: one cache, one share, one link per worktree.')
  .version(manifest.version)
  .option('-C <dir>', 'run as if started in <dir>')
  .option('--json', 'print the result as JSON')
  .option('--verbose', "show git's calls, requests, waits and the cache's decisions")
  .configureHelp({ showGlobalOptions: true, subcommandTerm: (command) => command.name() })
  .configureOutput({
    writeErr: (text) => json || process.stderr.write(text),
    outputError: (text, write) => write(text.split('\n').map(printable).join('\n')),
  })
  .showHelpAfterError(`hint: ${HELP_HINT}`)
  .exitOverride()
  .examples(
    'skillmount add anthropics/skills --skill pdf   pin a skill and use it here; commit the two files that it writes',
    'skillmount place                               get the pinned skills in any clone or worktree',
    'skillmount hook install                        have git do that for each new worktree, checkout and pull',
    'skillmount update --dry-run                    read what has changed upstream',
  );

const groups = {
  'Project:': [defineAdd, defineRemove, defineList, defineUpdate, defineDiff, definePatch, defineFind, defineImport],
  'Worktree:': [definePlace, defineUnplace, defineStatus, defineExec, defineHook, defineContainerArgs],
  'Machine:': [defineServe, defineMount, defineUnmount, defineToken, defineService, defineDoctor, defineCompletion],
  'Cache:': [defineFetch, defineExport, defineVerify, defineGc],
};
// These run at each agent's start, and defining the others would take a twentieth of their time.
const only = new Map(Object.entries({ place: definePlace, status: defineStatus, hook: defineHook })).get(
  process.argv[2] ?? '',
);
for (const [heading, commands] of Object.entries(groups)) {
  program.commandsGroup(heading);
  for (const define of commands) if (!only || define === only) define(program);
}

program.parseAsync().catch((error: unknown) => {
  clearProgress();
  if (error instanceof CommanderError) {
    const message = error.code === 'commander.help' ? 'no command was given' : error.message.replace(/^error: /, '');
    if (json && error.exitCode !== 0) printError({ code: 'usage', message, hint: HELP_HINT }, json);
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else if (error instanceof Interrupted) {
    process.kill(process.pid, error.signal);
  } else if (error instanceof SkillmountError) {
    printError(error, json);
    process.exitCode = error.code === 'usage' ? 2 : 1;
  } else {
    throw error;
  }
});

// V8 would spend 60 ms optimising undici's WebAssembly parser, and the process would wait for that before it exits.
subscribe('undici:client:beforeConnect', () =>
  process.getBuiltinModule('node:v8').setFlagsFromString('--wasm-tiering-budget=2000000000'),
);

// When nothing is left to do, there is no need to wait for Node to take its heap apart.
process.once('beforeExit', () => process.exit());

// Exit quietly when the reader of the output has gone, as in `skillmount list | head`.
process.on('uncaughtExceptionMonitor', (error) => hasCode(error, 'EPIPE') && process.exit());
