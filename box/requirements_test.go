package box_test

import (
	"strings"
	"testing"

	"github.com/oddci/oddci/box"
)

func TestRequirements(t *testing.T) {
	attributes := &box.Attributes{Arch: "arm64", Numbers: map[string]float64{"cpu": 1500, "mem": 512, "gpu": 0}}
	for expression, want := range map[string]bool{
		"":                                true,
		"mem>=512,cpu>=1000,arch=arm64":   true,
		"MEM >= 5.12e2 ,,  Arch == ARM64": true,
		"mem>512":                         false,
		"mem<=512,mem<513,cpu!=1":         true,
		"arch!=arm64":                     false,
		"gpu=0":                           true,
		"disk<1":                          false, // an unreported number is not zero
	} {
		parsed, err := box.ParseRequirements(expression)
		if err != nil {
			t.Fatalf("%q: %v", expression, err)
		}
		again, err := box.ParseRequirements(parsed.String())
		if parsed.MetBy(attributes) != want || err != nil || again.MetBy(attributes) != want {
			t.Errorf("%q, or its text %q, is not %v (%v)", expression, parsed, want, err)
		}
	}
}

func TestBadRequirementsNameTheFix(t *testing.T) {
	for expression, want := range map[string]string{
		"mem":                        "in quotes",
		"mem=>512":                   "like 'mem>=512",
		"mem>=512MB":                 "mem in MiB",
		"mem>=nan":                   "plain number",
		"arch>=arm":                  "= or !=",
		strings.Repeat("cpu>1,", 33): "more than 32",
	} {
		if _, err := box.ParseRequirements(expression); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want a hint with %q", expression, err, want)
		}
	}
}

func FuzzRequirements(f *testing.F) {
	f.Add("mem>=512,cpu>=1e3,arch=arm64")
	f.Fuzz(func(t *testing.T, expression string) {
		parsed, err := box.ParseRequirements(expression)
		if err != nil {
			return
		}
		if again, err := box.ParseRequirements(parsed.String()); err != nil || again.String() != parsed.String() {
			t.Errorf("%q reads back as %q, %v", parsed, again, err)
		}
	})
}
