package pnacmd

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/box"
)

func TestHours(t *testing.T) {
	for text, want := range map[string]box.Hours{
		"":                   0,
		"0-24":               1<<24 - 1,
		"22-2":               3<<22 | 3,
		"23-0":               1 << 23,
		"01:00 - 03:00, 8-9": 6 | 1<<8,
	} {
		if got, err := parseHours(text); got != want || err != nil {
			t.Errorf("%q is %024b (%v), want %024b", text, got, err, want)
		}
	}
	for _, text := range []string{"5", "5-5", "24-3", "1-25", "9:30-17", "night", ",", "1:002-3"} {
		if _, err := parseHours(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func FuzzHours(f *testing.F) {
	for _, seed := range []string{"0-24", "22-2", "01:00 - 03:00, 8-9", "9:30-17"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		hours, err := parseHours(text)
		if err != nil {
			return
		}
		var spans []string
		for hour := range 24 {
			if hours>>hour&1 == 1 {
				spans = append(spans, fmt.Sprintf("%d-%d", hour, hour+1))
			}
		}
		if again, err := parseHours(strings.Join(spans, ",")); again != hours || err != nil || (hours == 0) != (text == "") {
			t.Errorf("%q is %024b, and hour by hour %024b, %v", text, hours, again, err)
		}
	})
}

// The agent that a manager starts reports the numbers that the manager was given.
func FuzzAttributesReachTheAgent(f *testing.F) {
	for _, seed := range []string{"gpu=1", "GPU == 1e3,disk=0.5", "utc-offset=-3", "arch=1", "gpu=1\n", `"gpu=1,"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parse := func(args ...string) (flags Flags, numbers map[string]float64, err error) {
			cmd := &cobra.Command{}
			flags.Register(cmd, cmd.Flags())
			if err = cmd.ParseFlags(args); err == nil {
				numbers, err = parseNumbers(flags.numbers)
			}
			return flags, numbers, err
		}
		manager, given, err := parse("--attribute=" + text)
		if err != nil {
			return
		}
		if _, passed, err := parse(manager.agentArgs("dir")...); err != nil || !maps.Equal(passed, given) {
			t.Errorf("%v reaches the agent as %v, %v", given, passed, err)
		}
	})
}

func TestAttributes(t *testing.T) {
	if got, err := parseNumbers([]string{"GPU=1", "utc-offset=-3"}); err != nil || !maps.Equal(got, map[string]float64{"gpu": 1, "utc-offset": -3}) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, pair := range []string{"gpu", "gpu>1", "arch=1", "mem=-1", "cores=4"} {
		if _, err := parseNumbers([]string{pair}); err == nil {
			t.Errorf("%q was accepted", pair)
		}
	}
}

func TestTheEnvironmentFillsInOnlyOurFlags(t *testing.T) {
	t.Setenv("ODDCI_VERSION", "v1.0.0")
	t.Setenv("ODDCI_TOKEN_FILE", "enrol.token")
	cmd := Command()
	cmd.Version = "v1"
	cmd.InitDefaultVersionFlag()
	if err := applyEnvironment(cmd); err != nil || cmd.Flag("token-file").Value.String() != "enrol.token" {
		t.Errorf("--token-file is %q, %v", cmd.Flag("token-file").Value, err)
	}
}
