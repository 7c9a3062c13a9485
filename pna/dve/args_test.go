package dve

import (
	"strings"
	"testing"

	"github.com/oddci/oddci/box"
)

var argCases = map[string]string{
	"{}": "PATH", "--in={}.txt": "--in=PATH.txt", "a,{},{}": "a,PATH,PATH", `{"file":"{}"}`: `{"file":"PATH"}`,
	"{{}}": "{}", "x{{}}{}": "x{}PATH",
	`{"a":{}}`: `{"a":{}}`, `--set={"a": {} , "b":"}"}`: `--set={"a": {} , "b":"}"}`, "[{},{}]": "[{},{}]", "{print $1}": "{print $1}",
}

func TestBracesInArguments(t *testing.T) {
	for arg, want := range argCases {
		if got := withInputPath([]string{arg}, "PATH")[0]; got != want {
			t.Errorf("%s becomes %s, want %s", arg, got, want)
		}
	}
}

func FuzzOnlyEscapesChangeAnArgument(f *testing.F) {
	for arg := range argCases {
		f.Add(arg)
	}
	f.Fuzz(func(t *testing.T, arg string) {
		if got, want := strings.Join(box.SplitAtInput(arg), "{}"), strings.ReplaceAll(arg, "{{}}", "{}"); got != want {
			t.Errorf("%q becomes %q, want %q", arg, got, want)
		}
	})
}
