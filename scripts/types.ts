// Writes dist/index.d.ts: the library's types in one file. It is left out of build.ts because tests do not need it.
import { execSync } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { Extractor, ExtractorConfig } from '@microsoft/api-extractor';

const DECLARATIONS = 'dist/declarations';
const TYPES = 'dist/index.d.ts';

// Types are checked by `npm run typecheck`.
execSync(`tsc --project tsconfig.lib.json --noCheck --outDir ${DECLARATIONS}`, { stdio: 'inherit' });
const { succeeded } = Extractor.invoke(
  ExtractorConfig.prepare({
    configObjectFullPath: undefined,
    packageJsonFullPath: resolve('package.json'),
    configObject: {
      projectFolder: resolve('.'),
      mainEntryPointFilePath: `${DECLARATIONS}/library/index.d.ts`,
      compiler: {
        overrideTsconfig: {
          compilerOptions: { module: 'nodenext', target: 'es2023', types: ['node'], strict: true, skipLibCheck: true },
          files: [`${DECLARATIONS}/library/index.d.ts`],
        },
      },
      dtsRollup: { enabled: true, untrimmedFilePath: TYPES },
      newlineKind: 'lf',
    },
  }),
  {
    messageCallback(message) {
      message.handled = message.category === 'console';
    },
  },
);
rmSync(DECLARATIONS, { recursive: true });
if (!succeeded) throw new Error(`${TYPES} could not be made`);

const [, foreign] = /^import .*['"](?!node:)([^'"]+)['"]\)?;$/m.exec(readFileSync(TYPES, 'utf8')) ?? [];
if (foreign) throw new Error(`an exported type needs ${foreign}, which users do not have; write that type out`);
