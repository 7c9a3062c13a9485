package pack

import (
	"fmt"
	"path"
	"regexp"
	"strings"
	"unicode"

	"al.essio.dev/pkg/shellescape"
)

// complaints are how shells, loaders and interpreters say that something is missing.
var complaints = []struct {
	pattern *regexp.Regexp
	kind    string
}{
	{regexp.MustCompile(`No module named '(\w+)[\w.]*'`), "Python package"},
	{regexp.MustCompile(`([^\s:'"]+): cannot open shared object file|Error loading shared library ([^\s:]+)`), "library"},
	{regexp.MustCompile(`(?m)([^\s:]+): (?:command )?not found$|env: ['‘]([^'’]+)['’]: No such file`), "program"},
	{regexp.MustCompile(`Can't locate (\S+\.pm) in @INC`), "Perl module"},
	{regexp.MustCompile(`No such file or directory: '([^'\n]+)'|cannot open ["']?([^\s:"']+)["']?:? \(?No such file|` +
		`(?:'([^'\n]+)': (?:\[Errno 2\] )?|([^\s:]+): )[Nn]o such file or directory`), "file"},
}

// Advice says what to do about a task whose stderr shows that its image lacks something. Otherwise it is empty.
func Advice(stderr string) string {
	for _, complaint := range complaints {
		matches := complaint.pattern.FindAllStringSubmatch(stderr, -1)
		if len(matches) == 0 {
			continue
		}
		name := strings.Join(matches[len(matches)-1][1:], "") // one group has matched
		if strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
			return ""
		}
		kind := complaint.kind
		if kind == "file" && strings.Contains(stderr, "_execute_child") { // Python's subprocess
			kind = "program"
		}
		return advise(kind, name)
	}
	return ""
}

func advise(kind, name string) string {
	lacks, given := fmt.Sprintf("The image lacks the %s %s", kind, name), name
	if own, ok := strings.CutPrefix(name, programDir+"/"); ok {
		given = own
	} else if kind == "Perl module" {
		return lacks + ": add its folder with --with."
	} else if kind != "Python package" && !path.IsAbs(name) && (kind == "file" || strings.Contains(name, "/")) {
		return fmt.Sprintf("The task found no %s %s in its working directory: put it in the directory of --data, or add it with --with %s and look for it beside the program.",
			kind, name, shellescape.Quote(name))
	}
	return fmt.Sprintf("%s: add it with --with %s.", lacks, shellescape.Quote(given))
}
