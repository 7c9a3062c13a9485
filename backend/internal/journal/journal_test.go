package journal

import (
	"bytes"
	"encoding/hex"
	"errors"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
)

func openStream(t *testing.T) *Stream {
	js, _ := serve(t, t.TempDir())
	return testenv.Must(OpenStream(t.Context(), js, "test", 1, func(err error) { t.Log(err) }))
}

func one(message ...byte) iter.Seq[[]byte] { return slices.Values([][]byte{message}) }

func readAll(t *testing.T, log Log, filter string) (all []string) {
	for record, err := range Read(t.Context(), log, filter, 0) {
		testenv.Check(t, err)
		all = append(all, string(record.Data))
	}
	return all
}

func TestARecordIsReadWholeOrNotAtAll(t *testing.T) {
	for _, log := range []Log{new(Memory), openStream(t)} {
		large := strings.Repeat("x", 2*PartBytes+1)
		testenv.Check(t, Write(t.Context(), log, "a.1", nil))
		testenv.Check(t, log.Append(t.Context(), "a.1", one(version, isFirst, '?'))) // a crash cuts this one short
		testenv.Check(t, Write(t.Context(), log, "a.2", []byte(large)))
		testenv.Check(t, Write(t.Context(), log, "b.1", []byte("other")))
		if got := readAll(t, log, "a.*"); !cmp.Equal(got, []string{"", large}) {
			t.Errorf("%T: read %.20q", log, got)
		}
		testenv.Check(t, log.Purge(t.Context(), "*.1"))
		if got := testenv.Must(log.Subjects(t.Context(), "*.*")); !cmp.Equal(got, []string{"a.2"}) {
			t.Errorf("%T: after a purge the subjects are %v", log, got)
		}
	}
}

func TestALaterFormatIsRefused(t *testing.T) {
	log := new(Memory)
	testenv.Check(t, log.Append(t.Context(), "a", one(version+1, isFirst|isLast)))
	var refusal error
	for _, err := range Read(t.Context(), log, "a", 0) {
		refusal = err
	}
	if refusal == nil || !strings.Contains(refusal.Error(), "has format 2 and this program reads 1") {
		t.Errorf("got %v", refusal)
	}
}

func TestAMessageWhoseAcknowledgementWasLostIsStoredOnce(t *testing.T) {
	s := openStream(t)
	write := func(text string) { testenv.Check(t, Write(t.Context(), s, "a", []byte(text))) }
	write("first")
	s.last, s.counter = s.last-1, s.counter-1 // as if it were tried again
	write("first")
	s.last-- // as if its caller had given up
	write("second")
	if got := readAll(t, s, "a"); !cmp.Equal(got, []string{"first", "second"}) {
		t.Errorf("stored %q", got)
	}
}

func TestABlobThatACrashCutShortIsStoredAfresh(t *testing.T) {
	blobs, content := &Blobs{Log: openStream(t), TempDir: t.TempDir()}, bytes.Repeat([]byte("0123456"), PartBytes/3)
	digest := box.NewBlob(content).Digest
	testenv.Check(t, Write(t.Context(), blobs.Log, digest.String()+".data", content[:PartBytes]))
	if _, err := blobs.Get(t.Context(), digest); !errors.Is(err, backend.ErrNotFound) {
		t.Errorf("half a blob: %v", err)
	}
	for range 2 {
		if got, size, err := blobs.Put(t.Context(), bytes.NewReader(content)); got != digest || size != int64(len(content)) || err != nil {
			t.Fatalf("stored as %s of %d bytes: %v", got, size, err)
		}
	}
	if !bytes.Equal(testenv.Must(blobs.Load(t.Context(), digest)).Bytes, content) || len(readAll(t, blobs.Log, "*.*")) != 4 {
		t.Error("want the same bytes back, from three parts and a size")
	}
}

var sample = Entry{
	TaskRecord: backend.TaskRecord{
		First: 1, Records: 2, Box: box.ID{3}, Leased: time.UnixMicro(4).UTC(), Elapsed: 5, WallTime: 6, CPUTime: 7, PeakMemory: 8,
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
	got := []string{job.Recipe(&block), Cutting(&block, box.Digest{2}, false), testenv.Must(job.Keys())["b"].String()[:32]}
	if diff := cmp.Diff(names, got); diff != "" {
		t.Error(diff)
	}
}

func FuzzParseBatch(f *testing.F) {
	lease := sample
	lease.Lease = 1 << 63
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
