package dve_test

import (
	"io"
	"strings"
	"testing"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/builtin"
)

func BenchmarkTinyTask(b *testing.B) {
	for name, program := range map[string]box.Program{"builtin": builtin.Program(), "go": wasiGuest(b)} {
		b.Run(name, func(b *testing.B) {
			run(b, program, "copy")
			var cpu float64
			for b.Loop() {
				outcome, err := shared.Run(b.Context(), program, box.Task{Args: []string{"copy"}, Stdin: strings.NewReader("1\n"), Stdout: io.Discard})
				must(b, err)
				cpu += float64(outcome.CPUTime)
			}
			b.ReportMetric(cpu/float64(b.N), "child-cpu-ns/op")
		})
	}
}
