package cli

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/oddci/oddci/cmd/internal/pnacmd"
	"github.com/oddci/oddci/internal/testenv"
)

// shown is a command line of ours in the manual, as the shell would pass it.
type shown []string

func (s shown) String() string { return strings.Join(s, " ") }

var (
	namesProgram = regexp.MustCompile(`(?m)(^|[\s/(])(oddci|pna)(\.exe)?( |$)`)
	drawing      = regexp.MustCompile(`[─═]`)
)

// commandsIn finds our programs in a piece of shell: also in pipelines and
// substitutions, and behind sudo or go run.
func commandsIn(script string) (commands []shown, err error) {
	if !namesProgram.MatchString(script) || drawing.MatchString(script) {
		return nil, nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok {
			continue
		}
		var words shown
		for _, word := range call.Args {
			words = append(words, literal(word))
		}
		if words = unwrap(words); len(words) > 0 {
			commands = append(commands, words)
		}
	}
	return commands, nil
}

// literal keeps a word that depends on the reader's shell as it is written.
func literal(word *syntax.Word) string {
	var written strings.Builder
	_ = syntax.NewPrinter().Print(&written, word)
	if !strings.ContainsAny(written.String(), "$`(") {
		if text, err := expand.Literal(&expand.Config{}, word); err == nil {
			return text
		}
	}
	return written.String()
}

func unwrap(words shown) shown {
	for _, wrapper := range [][]string{{"$"}, {"sudo", "-u", "oddci"}, {"sudo"}, {"go", "run"}} {
		if len(words) > len(wrapper) && slices.Equal(words[:len(wrapper)], wrapper) {
			words = words[len(wrapper):]
		}
	}
	if len(words) == 0 || path.Base(words[0]) != "oddci" && path.Base(words[0]) != "pna" {
		return nil
	}
	words[0] = path.Base(words[0])
	return words
}

// parse takes a command line through the real command tree, short of running it.
func (s shown) parse() (*cobra.Command, error) {
	root := map[string]func() *cobra.Command{"oddci": newRoot, "pna": pnacmd.Command}[s[0]]()
	root.Version = "any"
	root.PersistentFlags().BoolP("verbose", "v", false, "")
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	cmd, args, err := root.Find(s[1:])
	if err != nil {
		return nil, err
	}
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	if err := cmd.ParseFlags(args); err != nil || cmd.Flags().Changed("help") || cmd.Flags().Changed("version") {
		return cmd, err
	}
	var missing error
	if !cmd.Flags().Changed(flagConfig) {
		missing = errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
	}
	return cmd, errors.Join(cmd.ValidateArgs(cmd.Flags().Args()), missing)
}

func checkScript(t *testing.T, where, script string) (found int) {
	commands, err := commandsIn(script)
	if err != nil {
		t.Errorf("%s: %v in\n%s", where, err, script)
	}
	for _, command := range commands {
		if _, err := command.parse(); err != nil {
			t.Errorf("%s: %s: %v", where, command, err)
		}
	}
	return len(commands)
}

func TestShownCommandsParse(t *testing.T) {
	found := 0
	for _, p := range allPages(t) {
		for _, script := range p.shells {
			found += checkScript(t, p.name, script)
		}
	}
	if found < 30 {
		t.Errorf("only %d commands were found in the manual", found)
	}
	for commands := []*cobra.Command{newRoot(), pnacmd.Command()}; len(commands) > 0; commands = commands[1:] {
		checkScript(t, commands[0].CommandPath()+" --help", commands[0].Example)
		commands = append(commands, commands[0].Commands()...)
	}
}

func TestMistakesInShownCommandsAreCaught(t *testing.T) {
	for script, want := range map[string]string{
		"oddci provison --size 1":                        "unknown command",
		"x=$(oddci job lst)":                             "unknown command",
		"go run ./cmd/oddci provision \\\n --sise 1 # a": "unknown flag",
		"seq 3 | ./oddci run --size 'a few'":             "whole number",
		"sudo pna boot --trust key --dir box":            "required flag",
	} {
		commands, err := commandsIn(script)
		if testenv.Check(t, err); len(commands) != 1 {
			t.Fatalf("found %q in %q", commands, script)
		}
		if _, err := commands[0].parse(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gives %v, want %q", script, err, want)
		}
	}
}
