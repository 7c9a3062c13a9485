package journal

import (
	"encoding/hex"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
)

var sample = Entry{
	TaskRecord: backend.TaskRecord{
		Task: 2, First: 1, Records: 2, Box: box.ID{3}, Leased: time.UnixMicro(4).UTC(), Elapsed: 5, WallTime: 6, CPUTime: 7, PeakMemory: 8,
		InputBytes: 9, OutputBytes: 2, Runs: 10, ExitCode: -1, Fault: "f", Reused: true,
	},
	Sum: InputSum{11}, Agreed: []box.ID{{12}}, Output: []byte("ok"),
}

func batchOf(owner string, entries ...Entry) []byte {
	batch := StartBatch(nil, owner)
	for _, e := range entries {
		batch = append(e.Append(batch), e.Output...)
	}
	return batch
}

// Journals that are out there depend on these bytes and names.
func TestFormatOneStaysAsItIs(t *testing.T) {
	padding := strings.Repeat("00", 15)
	want := "046d65" + "040204080a0c0e10121401020204" + "0b" + padding + "03" + padding + "66" + "0c" + padding + "6f6b"
	if got := hex.EncodeToString(batchOf("me", sample)); got != want {
		t.Errorf("a batch is %s, want %s", got, want)
	}
	block := backend.BlockSpec{
		Name: "b", Args: []string{"x"}, Input: backend.Input{Range: &backend.Range{First: 1, Last: 2}},
		Image: box.Image{Programs: map[box.Platform]box.Digest{box.WASI: {1}}},
	}
	job := Job{Start: Start{Spec: backend.JobSpec{Owner: "me", Blocks: []backend.BlockSpec{block}}}}
	names := []string{"f5ec09b30123c234713001d90560f907", "2b818b1019a3a54844482eab674107ea", "7f8163490b3e082cc7ce536e5181e602"}
	got := []string{job.Recipe(&block), Cutting(&block, box.Digest{2}, false, job.Seeding(&block)), testenv.Must(job.Keys())["b"].String()[:32]}
	if diff := cmp.Diff(names, got); diff != "" {
		t.Error(diff)
	}
}

func FuzzParseBatch(f *testing.F) {
	lease := sample
	lease.Lease, lease.Seed, lease.Accounts, lease.Task, lease.Stderr = 1<<63, 1<<63, []string{"", "lab"}, 7, "note"
	f.Add(batchOf("me", lease, sample))
	f.Fuzz(func(t *testing.T, data []byte) {
		owner, entries, err := ParseBatch(data)
		if err != nil {
			return
		}
		if sameOwner, same, err := ParseBatch(batchOf(owner, entries...)); err != nil || sameOwner != owner || !cmp.Equal(same, entries, cmpopts.EquateEmpty()) {
			t.Errorf("%+v reads back as %+v, %v", entries, same, err)
		}
	})
}
