import { Composer, CST, type Document, Lexer, Parser, type SchemaOptions, YAMLParseError } from 'yaml';
import { checkLimit } from './limits.ts';

type TokenLimit = 'projectFileTokens' | 'frontmatterTokens';

/**
 * As the library's `parseDocument`, within bounded memory and stack. It needs most of a kilobyte for each node, so a
 * limit on bytes alone would let 16 MiB of `a,a,a` take gigabytes. Repeated keys pass: its check takes quadratic time.
 */
export function parseBounded(source: string, file: string, limit: TokenLimit, options: SchemaOptions = {}): Document {
  const composer = new Composer({ schema: 'failsafe', uniqueKeys: false, ...options });
  // It makes an Error for each mistake, and their stack traces would be most of the memory.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    const [first, second] = composer.compose(countedTokens(source, file, limit), true, source.length);
    const document = first as Document;
    const at = second?.range[0];
    if (at) document.errors.push(new YAMLParseError([at, at], 'MULTIPLE_DOCS', 'it has a second document'));
    return document;
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

function* countedTokens(source: string, file: string, limit: TokenLimit): Generator<CST.Token> {
  const parser = new Parser();
  let count = 0;
  for (const token of new Lexer().lex(source)) {
    count += weightOf(token);
    checkLimit(limit, count, file);
    checkLimit('yamlDepth', parser.stack.length, file);
    yield* parser.next(token);
  }
  yield* parser.end();
}

/** By these weights a lock of 10,000 skills comes to about 300,000. */
function weightOf(token: string): number {
  // Quoted and folded text is put together a character or a line at a time.
  if (/^"|\n./s.test(token)) return 1 + token.length / 16;
  return token === CST.SCALAR || token.trim() === '' ? 0.25 : 1;
}
