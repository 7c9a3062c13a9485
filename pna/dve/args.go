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
		size += len(word) + 1 + inputPathSize*(len(box.SplitAtInput(word))-1)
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

func sameName(variable, other string) bool {
	name, _, _ := strings.Cut(variable, "=")
	otherName, _, _ := strings.Cut(other, "=")
	return name == otherName
}

func namesInput(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return len(box.SplitAtInput(arg)) > 1 })
}

// withInputPath returns args with each {} replaced.
func withInputPath(args []string, path string) []string {
	replaced := make([]string, len(args))
	for i, arg := range args {
		replaced[i] = strings.Join(box.SplitAtInput(arg), path)
	}
	return replaced
}
