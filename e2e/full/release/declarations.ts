// Has the TypeScript compiler say whether one build's declarations still satisfy programs written against another's.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";
import { scratchFolder } from "../../support/server.js";

const HELPERS = `
// Rewrites a type so that assignment compares what a program can depend on. Methods become properties, whose
// parameters TypeScript checks strictly, and classes lose their private members. Lists of strings become \`string\`,
// because docs/compatibility.md lets a release add to them. A client that is passed as an argument came from the same
// build, so it may have gained methods.
type Usable<T, IsArgument = false> = unknown extends T ? T
  : T extends string ? string
  : [IsArgument, T] extends [true, { checkPassword: unknown }] ? "a client"
  : T extends Promise<infer Value> ? Promise<Usable<Value>>
  : T extends (...args: infer Args) => infer Result ? (...args: Usable<Args, true>) => Usable<Result>
  : T extends new (...args: infer Args) => infer Instance ? new (...args: Usable<Args, true>) => Usable<Instance>
  : T extends HTMLElement ? Usable<Omit<T, keyof HTMLElement>>
  : { [Key in keyof T]: Usable<T[Key], IsArgument> };

// Assignment does not notice the loss of an optional field, or of one string in a list. So these are compared by name.
type Strings<T> = T extends string ? (string extends T ? never : T) : never;
type Names<T> = T extends string ? Strings<T>
  : T extends object ? { [Key in keyof T & string]: Key | \`\${Key}: \${Strings<T[Key]>}\` }[keyof T & string]
  : never;
declare function noneLost<Lost extends "nothing lost">(): void;
`;

const OPTIONS: ts.CompilerOptions = {
  strict: true,
  target: ts.ScriptTarget.ES2022,
  module: ts.ModuleKind.Preserve,
  lib: ["lib.es2023.d.ts", "lib.dom.d.ts"],
  types: [],
  skipLibCheck: true,
};

/** A line of TypeScript for each export, which compiles only if the export is still there and still fits. */
function assertions(folder: string, entries: string[]): string[] {
  const fileOf = (entry: string) => join(folder, `${entry}.d.ts`);
  const program = ts.createProgram(entries.map(fileOf), { ...OPTIONS, noLib: true, lib: undefined });
  const checker = program.getTypeChecker();
  return entries.flatMap((entry) => {
    const file = program.getSourceFile(fileOf(entry));
    const module = file && checker.getSymbolAtLocation(file);
    if (!module) throw new Error(`${fileOf(entry)} is not a module`);
    return checker.getExportsOfModule(module).flatMap((symbol) => {
      const { flags } = symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
      const [before, after] = [`before_${entry}.${symbol.name}`, `after_${entry}.${symbol.name}`];
      const asValue = `{ const _: Usable<typeof ${before}> = null! as Usable<typeof ${after}>; }`;
      const asType = `noneLost<Exclude<Names<${before}>, Names<${after}>>>();`;
      return [...(flags & ts.SymbolFlags.Value ? [asValue] : []), ...(flags & ts.SymbolFlags.Type ? [asType] : [])];
    });
  });
}

/** What breaks when the declarations in the folder `after` replace those in `before`. */
export function typeBreaks(before: string, after: string, entries: string[]): string[] {
  const imports = Object.entries({ before, after }).flatMap(([name, folder]) =>
    entries.map((entry) => `import type * as ${name}_${entry} from ${JSON.stringify(join(folder, `${entry}.js`))};`),
  );
  const lines = [...imports, ...HELPERS.split("\n"), ...assertions(before, entries)];
  const file = join(scratchFolder(), "assertions.ts");
  writeFileSync(file, lines.join("\n"));
  return ts.getPreEmitDiagnostics(ts.createProgram([file], OPTIONS)).map(({ file, start = 0, messageText }) => {
    const line = file && lines[file.getLineAndCharacterOfPosition(start).line];
    const innermostCause = ts.flattenDiagnosticMessageText(messageText, "\n").split("\n").at(-1);
    return `${line} ${innermostCause?.trim()}`;
  });
}
