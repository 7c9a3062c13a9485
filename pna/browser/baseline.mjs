// Checks that the box uses nothing that Chromium 85 lacks, and that the loader is ES3.
// TypeScript says which interface each name belongs to, and MDN's data since when Chromium has it.

import { readFileSync } from "node:fs";
import compat from "@mdn/browser-compat-data" with { type: "json" };
import { parse } from "acorn";
import ts from "typescript";

const baseline = 85;
const root = process.argv[2] ?? "pna/browser/web";
const loader = "/tv/loader.js";

const { operators, classes } = compat.javascript;
const globals = { ...compat.api, ...compat.javascript.builtins, WebAssembly: compat.webassembly.api };

/** The syntax of ES2022 that is not in ES2021, apart from class fields and private methods, which Chromium 84 has. */
function syntaxFeature(node) {
  const awaits = ts.isAwaitExpression(node) || (ts.isForOfStatement(node) && node.awaitModifier);
  if (awaits && !ts.findAncestor(node, ts.isFunctionLike)) return operators.await.top_level;
  if (ts.isClassStaticBlockDeclaration(node)) return classes.static.initialization_blocks;
  if (ts.isBinaryExpression(node) && ts.isPrivateIdentifier(node.left)) return classes.private_class_fields_in;
  if (ts.isRegularExpressionLiteral(node) && /\/\w*d\w*$/.test(node.text)) return globals.RegExp.hasIndices;
}

/** Returns MDN's entries for a name that TypeScript's own library declares. */
function interfaceFeatures(node, checker, program) {
  const declarations = ts.isIdentifier(node) ? (checker.getSymbolAtLocation(node)?.declarations ?? []) : [];
  const declaration = declarations.find((d) => program.isSourceFileDefaultLibrary(d.getSourceFile()));
  if (!declaration) return [];
  const name = node.text;
  if (!ts.isPropertyAccessExpression(node.parent) || node.parent.name !== node) return [globals[name] ?? compat.api.Window[name]];
  // A member of a mixin is listed under the interface that includes it.
  const declaredIn = ts.findAncestor(declaration.parent, (parent) => parent.name)?.name.text;
  const usedOn = checker.getApparentType(checker.getNonNullableType(checker.getTypeAtLocation(node.parent.expression))).symbol?.name;
  return [declaredIn, usedOn].flatMap((owner = "") => {
    owner = owner.replace(/^Readonly|Constructor$/, "").replace(/^\w+Iterator$|^IteratorObject$/, "Iterator");
    const entry = globals[owner] ?? globals.WebAssembly[owner];
    return [entry, /\dArray$/.test(owner) ? globals.TypedArray : undefined].map((members) => members?.[name] ?? members?.[`${name}_static`]);
  });
}

/** Returns the first Chromium with a feature, without a flag or another name. */
function since(feature) {
  const versions = [feature.__compat.support.chrome].flat().filter((s) => s.version_added && !s.flags && !s.prefix && !s.alternative_name);
  return Math.min(...versions.map((s) => parseInt(s.version_added.replace("≤", "")) || Infinity));
}

const files = ts.sys.readDirectory(root, [".js"]);
const { options } = ts.parseJsonConfigFileContent(ts.readConfigFile("tsconfig.json", ts.sys.readFile).config, ts.sys, ".");
const program = ts.createProgram(files, options);
const checker = program.getTypeChecker();
const faults = files.length ? [] : [`${root} has no scripts`];

for (const file of files) {
  try {
    parse(readFileSync(file, "utf8"), file.endsWith(loader) ? { ecmaVersion: 3 } : { ecmaVersion: 2022, sourceType: "module" });
  } catch (fault) {
    faults.push(`${file}: ${fault.message}`);
  }
  const source = program.getSourceFile(file);
  const visit = (node) => {
    const features = [syntaxFeature(node), ...interfaceFeatures(node, checker, program)].filter((feature) => feature?.__compat);
    const needed = Math.max(...features.map(since));
    if (needed > baseline) {
      const line = source.getLineAndCharacterOfPosition(node.getStart()).line + 1;
      faults.push(`${file}:${line}: ${node.getText().slice(0, 40)} needs Chromium ${needed}, and televisions may have ${baseline}`);
    }
    ts.forEachChild(node, visit);
  };
  visit(source);
}

for (const fault of faults) console.error(fault);
process.exitCode = faults.length ? 1 : 0;
