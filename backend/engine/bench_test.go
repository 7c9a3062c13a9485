package engine_test

import (
	"fmt"
	"testing"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
)

// BenchmarkTasks runs jobs of one-line tasks, each result durable. The "copier"
// cases leave out the sandbox, and so show what the task path itself costs.
func BenchmarkTasks(b *testing.B) {
	for _, runner := range []string{"sandbox", "copier"} {
		for _, c := range []struct{ tasks, boxes int }{{20_000, 2}, {20_000, 1000}, {1e6, 1e5}} {
			b.Run(fmt.Sprintf("%s/tasks=%d/boxes=%d", runner, c.tasks, c.boxes), func(b *testing.B) {
				var run box.Runner = copier
				if runner == "sandbox" {
					run = sandbox(b)
				}
				r := newRig(b, c.boxes, run)
				input, want := numbers(int64(c.tasks))
				var rates float64
				for b.Loop() {
					id := r.submit(r.job(backend.BlockSpec{Input: input}))
					status, output := r.wait(id)
					if output != want || status.Resumed != 0 {
						b.Fatalf("wrong output, or reused results: %+v", status)
					}
					rates += status.TasksPerSecond
					check(b, r.Delete(b.Context(), id))
				}
				b.ReportMetric(rates/float64(b.N), "tasks/s")
			})
		}
	}
}
