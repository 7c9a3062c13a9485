package engine_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
)

func numbers(last int64) (backend.Input, string) {
	var lines strings.Builder
	for i := range last {
		fmt.Fprintln(&lines, i+1)
	}
	return backend.Input{Range: &backend.Range{First: 1, Last: last}}, lines.String()
}

func TestEachKindOfInputComesBackThroughTheSandbox(t *testing.T) {
	r := newRig(t, 5, sandbox(t))
	var archive bytes.Buffer
	testenv.Check(t, backend.WriteDirectory(&archive, fstest.MapFS{"b": {Data: []byte("2\n2")}, "a/z": {Data: []byte("1")}, "empty": {}}))
	file := func(content string) backend.Input { return backend.Input{File: r.put(content)} }
	thousand, lines := numbers(1000)
	for name, c := range map[string]struct {
		block  backend.BlockSpec
		tasks  int64
		output string
	}{
		"range":      {backend.BlockSpec{Input: thousand}, 1000, lines},
		"even parts": {backend.BlockSpec{Input: file(lines), Tasks: 30}, 30, lines},
		"CRLF":       {backend.BlockSpec{Input: file("a\r\nb\r\n\r\nc"), Chunk: 3}, 2, "a\r\nb\r\n\r\nc"},
		"records":    {backend.BlockSpec{Input: file(">a\n1\n>b\n2\n"), RecordStart: ">"}, 2, ">a\n1\n>b\n2\n"},
		"empty":      {backend.BlockSpec{Input: file("")}, 0, ""},
		"directory":  {backend.BlockSpec{Input: backend.Input{Directory: r.put(archive.String())}}, 3, "12\n2"},
	} {
		status, output := r.wait(r.submit(r.job(c.block)))
		if status.State != backend.Done || status.Tasks != c.tasks || status.Done != c.tasks || output != c.output {
			t.Errorf("%s: %s (%s) with %+v and output %.40q", name, status.State, status.Error, status.Progress, output)
		}
	}
	r.Close()
	if len(r.instances) != 0 || len(r.idle) != 5 {
		t.Errorf("%d instances are left, and %d of 5 boxes are idle", len(r.instances), len(r.idle))
	}
}

func TestTheLargestTaskWorksAndALargerOneFailsAlone(t *testing.T) {
	r := newRig(t, 2, copier)
	largest := make([]byte, box.MaxPayload)
	testenv.Must(rand.NewChaCha8([32]byte{}).Read(largest))
	var archive bytes.Buffer
	testenv.Check(t, backend.WriteDirectory(&archive, fstest.MapFS{"fits": {Data: largest}, "too big": {Data: append(largest, 0)}}))
	directory, _, err := r.Put(t.Context(), &archive)
	testenv.Check(t, err)
	status, output := r.wait(r.submit(r.job(backend.BlockSpec{Input: backend.Input{Directory: directory}})))
	if output != string(largest) {
		t.Errorf("the output of %d bytes differs from the input", len(output))
	}
	if want := `file "too big": its 67,108,865 bytes exceed the 64 MiB`; status.State != backend.Failed || !strings.Contains(status.Error, want) {
		t.Errorf("%s: %s; want %s", status.State, status.Error, want)
	}
}
