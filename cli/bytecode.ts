/** V8 checks little of the bytecode that it is given, so only the Node that wrote it may find it. */
export const BYTECODE_FOLDER = `bytecode-${process.version}-${process.platform}-${process.arch}`;
