package pack

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	maxFirstLine  = 4096
	maxNesting    = 4 // of scripts that interpret scripts, as in Linux
	byteOrderMark = "\uFEFF"
)

var (
	// Some formats of data start with #! too, and with no path after it.
	shebang = regexp.MustCompile(`^(?:` + byteOrderMark + `)?#![ \t]*(/[^\s]+)[ \t]*([^\r\n]*)`)

	usualFirstLine = map[string]string{".py": "#!/usr/bin/env python3", ".sh": "#!/bin/sh"}
	shells         = []string{"sh", "ash", "dash", "bash", "ksh", "mksh", "zsh"}
	// builtins are the commands of every shell that systems also have as programs.
	builtins = []string{"echo", "printf", "test", "[", "true", "false", "pwd", "kill", "cd", "read", "wait", "time", "command", "type", "umask", "getopts"}
)

func isScript(name string, start []byte) bool {
	return shebang.Match(start) || usualFirstLine[strings.ToLower(path.Ext(name))] != ""
}

// interpreter is what a #! line asks for.
type interpreter struct {
	name      string // a path, or with viaEnv a name on the PATH
	viaEnv    bool
	args, env []string
}

func parseShebang(start []byte) (interpreter, error) {
	match := shebang.FindSubmatch(start)
	if match == nil {
		return interpreter{}, fmt.Errorf("its first line names no interpreter; start it with a line such as %s", usualFirstLine[".sh"])
	}
	in, argument := interpreter{name: string(match[1])}, strings.TrimSpace(string(match[2]))
	if path.Base(in.name) != "env" {
		if argument != "" {
			in.args = []string{argument} // Linux does not split it
		}
		return in, nil
	}
	words := strings.Fields(strings.TrimPrefix(strings.TrimPrefix(argument, "--split-string="), "-S"))
	first := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(word, "=") })
	if first < 0 || strings.HasPrefix(words[0], "-") || strings.ContainsAny(argument, `"'\$`) {
		return in, fmt.Errorf("env's arguments %q on its first line are too intricate to follow; write [-S] [NAME=VALUE]... PROGRAM [ARG]..., without quotes", argument)
	}
	return interpreter{name: words[first], viaEnv: true, args: words[first+1:], env: words[:first]}, nil
}

// addScript adds a script and its interpreter. In the image it is executable, and has Linux's line ends.
func (p *packer) addScript(named file, depth int) (command, error) {
	text, err := named.read(maxText)
	if err != nil {
		return command{}, err
	} else if depth > maxNesting {
		return command{}, fmt.Errorf("%q is one of over %d scripts that interpret each other", named, maxNesting)
	}
	e, err := p.follow(named.base(), named)
	if err != nil {
		return command{}, err
	}
	e.mode, e.skip = 0o755, int64(len(text))
	text = withLinuxLineEnds(text)
	start := text
	if !shebang.Match(text) {
		start = []byte(usualFirstLine[strings.ToLower(path.Ext(named.path))])
	}
	in, err := parseShebang(start)
	if err != nil {
		return command{}, fmt.Errorf("%q: %w", named, err)
	}
	started, err := p.addInterpreter(named, in, depth)
	if err != nil {
		return command{}, err
	}
	if line := shebang.FindSubmatchIndex(text); line != nil && !in.viaEnv && (started.python != nil || !isSystem(in.name)) {
		text = slices.Concat(text[:line[2]], []byte(started.args[0]), text[line[3]:]) // the interpreter has moved
	}
	e.head, e.size = text, e.size-e.skip+int64(len(text))
	if err := p.put(e); err != nil {
		return command{}, err
	}
	if slices.Contains(shells, path.Base(in.name)) || path.Base(in.name) == "busybox" {
		p.needsRoot, p.commands = true, append(p.commands, shellCommands(text)...)
	}
	if py := started.python; py != nil {
		err = py.addScript(e.from, e.layer)
	}
	return command{program: started.program, args: slices.Concat(started.args, in.args, []string{e.name}), env: slices.Concat(started.env, in.env)}, err
}

// withLinuxLineEnds goes by the first line, so that binary data at a script's end stays as it is.
func withLinuxLineEnds(text []byte) []byte {
	text = bytes.TrimPrefix(text, []byte(byteOrderMark))
	if first, _, _ := bytes.Cut(text, []byte("\n")); bytes.HasSuffix(first, []byte("\r")) {
		return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	return text
}

func (p *packer) addInterpreter(script file, in interpreter, depth int) (command, error) {
	f := p.sys.at(path.Join("/", in.name))
	found := f.exists()
	if !path.IsAbs(in.name) {
		f, found = p.sys.lookPath(in.name)
	}
	if !found {
		return command{}, fmt.Errorf("%q needs the interpreter %s, which %s lacks; install it, or change the script's first line", script, in.name, p.sys)
	}
	if !in.viaEnv {
		return p.addProgram(f, depth+1)
	}
	started, err := p.addToPath(f, depth+1)
	if env := p.sys.at("/usr/bin/env"); err == nil && depth > 0 && env.exists() { // the kernel starts this script, and not the sandbox
		_, err = p.addProgram(env, depth+1)
	}
	return started, err
}

// shellCommands lists the commands that a script names outright, other than its own functions.
func shellCommands(text []byte) (commands []string) {
	script, err := syntax.NewParser().Parse(bytes.NewReader(text), "")
	if err != nil {
		return nil
	}
	own := slices.Clone(builtins)
	for node := range syntax.Preorder(script) {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			own = append(own, cmp.Or(node.Name, &syntax.Lit{}).Value)
		case *syntax.CallExpr:
			if len(node.Args) > 1 && node.Args[0].Lit() == "exec" {
				commands = append(commands, node.Args[1].Lit())
			} else if len(node.Args) > 0 {
				commands = append(commands, node.Args[0].Lit())
			}
		}
	}
	return slices.DeleteFunc(commands, func(name string) bool { return name == "" || slices.Contains(own, name) })
}

// unpacked lists the programs that shell scripts run and the image lacks. A shell goes on
// after such a command, so the task may well succeed with a wrong result.
func (p *packer) unpacked() (names []string) {
	for _, name := range p.commands {
		f, found := p.sys.lookPath(name)
		if path.IsAbs(name) {
			f, found = p.sys.at(name), p.sys.at(name).exists()
		}
		if !found {
			continue
		}
		_, packed := p.entries[p.pathOf(f.inRealDir())]
		_, linked := p.entries[path.Join(pythonLinks, name)]
		if !packed && !linked {
			names = appendNew(names, name)
		}
	}
	return names
}
