// Where an argument names the task's input. The rule is that of pna/dve.

/**
 * Cuts an argument at each {} that names the input. {{}} stands for a literal {},
 * and so does an empty object within JSON, as in {"a":{}} or [{}].
 * @param {string} arg
 */
export function splitAtInput(arg) {
  const pieces = [];
  let [piece, inJSON] = ["", false];
  for (let i = 0; i < arg.length; i++) {
    if (arg.startsWith("{{}}", i)) {
      piece += "{}";
      i += 3;
    } else if (arg.startsWith("{}", i) && !(inJSON && isJSONValue(arg, i))) {
      pieces.push(piece);
      piece = "";
      i++;
    } else {
      piece += arg[i];
      inJSON ||= arg[i] === "{" || arg[i] === "[";
    }
  }
  return [...pieces, piece];
}

/** Whether JSON could have a value where the {} is. @param {string} arg @param {number} at */
function isJSONValue(arg, at) {
  let [before, after] = [at - 1, at + 2];
  while (/[ \t\r\n]/.test(arg.charAt(before))) before--;
  while (/[ \t\r\n]/.test(arg.charAt(after))) after++;
  return /[:,[]/.test(arg.charAt(before)) && /[,\]}]/.test(arg.charAt(after));
}
