package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/oddci/oddci/examples/internal/exampletest"
)

func TestMain(m *testing.M) { exampletest.Main(m) }

func TestTheFirstTwenty(t *testing.T) {
	var exponents, found strings.Builder
	for p := range 4424 {
		fmt.Fprintln(&exponents, p)
	}
	if err := run(strings.NewReader(exponents.String()), &found); err != nil {
		t.Fatal(err)
	}
	const want = "2 3 5 7 13 17 19 31 61 89 107 127 521 607 1279 2203 2281 3217 4253 4423 "
	if got := strings.ReplaceAll(found.String(), "\n", " "); got != want {
		t.Errorf("found %s", got)
	}
}

func TestInTheSandbox(t *testing.T) {
	mersenne := exampletest.Load(t, ".", "")
	mersenne.Want("\ufeff11\r\n127\r\n\r\n 523 \n521", "127\n521\n")
	mersenne.Want("", "")
	mersenne.WantFailure("1.5\n", `"1.5" is not an exponent`)
}
