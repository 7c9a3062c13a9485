package dve

import (
	"slices"
	"strings"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/layered"
)

const (
	maxArgsSize   = 64 << 10 // with the environment
	inputPathSize = 256      // what a {} counts for
)

// checkCommand says what is wrong with a task's arguments and environment, or with its image's.
func checkCommand(task box.Task, image layered.Manifest) (problem string) {
	env := slices.Concat(image.Env, task.Env)
	size := 0
	for _, word := range slices.Concat(image.Args, task.Args, env) {
		size += len(word) + 1 + inputPathSize*(len(splitAtInput(word))-1)
		if size > maxArgsSize {
			return "the arguments are over 64 KiB; put them in the input or the common data"
		}
		if strings.Contains(word, "\x00") {
			return "an argument holds a NUL byte"
		}
	}
	if slices.ContainsFunc(env, func(variable string) bool { return strings.Index(variable, "=") < 1 }) {
		return "an environment variable is not NAME=VALUE"
	}
	return ""
}

// environment joins lists of NAME=VALUE. The last value of a name counts, in the place of the first.
func environment(lists ...[]string) (env []string) {
	places := map[string]int{}
	for _, variable := range slices.Concat(lists...) {
		name, _, _ := strings.Cut(variable, "=")
		if i, known := places[name]; known {
			env[i] = variable
		} else {
			places[name], env = len(env), append(env, variable)
		}
	}
	return env
}

func namesInput(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return len(splitAtInput(arg)) > 1 })
}

// withInputPath returns args with each {} replaced.
func withInputPath(args []string, path string) []string {
	replaced := make([]string, len(args))
	for i, arg := range args {
		replaced[i] = strings.Join(splitAtInput(arg), path)
	}
	return replaced
}

// splitAtInput cuts an argument at each {} that names the input. {{}} stands for a
// literal {}, and so does an empty object within JSON, as in {"a":{}} or [{}].
// The browser's sandbox has the same rule.
func splitAtInput(arg string) (pieces []string) {
	var piece []byte
	inJSON := false
	for i := 0; i < len(arg); i++ {
		switch rest := arg[i:]; {
		case strings.HasPrefix(rest, "{{}}"):
			piece = append(piece, "{}"...)
			i += 3
		case strings.HasPrefix(rest, "{}") && (!inJSON || !isJSONValue(arg[:i], rest[2:])):
			pieces, piece = append(pieces, string(piece)), nil
			i++
		default:
			piece, inJSON = append(piece, arg[i]), inJSON || arg[i] == '{' || arg[i] == '['
		}
	}
	return append(pieces, string(piece))
}

// isJSONValue reports whether JSON could have a value between two texts.
func isJSONValue(before, after string) bool {
	const space = " \t\r\n"
	before, after = strings.TrimRight(before, space), strings.TrimLeft(after, space)
	return before != "" && after != "" && strings.ContainsAny(before[len(before)-1:], ":,[") && strings.ContainsAny(after[:1], ",]}")
}
