//go:build linux

package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/provider"
)

// editStream changes the first file of a stream while the station is stopped.
func (s *station) editStream(name string, edit func([]byte) []byte) {
	path := testenv.Must(filepath.Glob(s.file("jetstream/*/streams/" + name + "/msgs/*.blk")))[0]
	testenv.Check(s.t, os.WriteFile(path, edit(testenv.Must(os.ReadFile(path))), 0o600))
}

func flipBitIn(text []byte) func([]byte) []byte {
	return func(file []byte) []byte {
		file[bytes.Index(file, text)] ^= 1
		return file
	}
}

func TestDamagedFilesFailOnlyWhatNeedsThem(t *testing.T) {
	t.Parallel()
	s, ctx := newStation(t, "--audience", "20").start(), t.Context()
	whole, data, image := s.provision(2), randomArchive(1, 0xFF, 1<<20), builtin.Image()
	image.Data = s.upload(data)
	damaged := testenv.Must(s.api().CreateInstance(ctx, provider.InstanceRequest{Image: image, Size: 1})).ID
	run := func() *copyJob {
		job := s.submit(whole, 3)
		s.finish(job)
		return job
	}
	untouched, altered, cut := run(), run(), run()
	s.stop()
	failsAfter := func(job *copyJob, damage func([]byte) []byte) {
		s.editStream("oddci-journal", damage)
		s.start()
		if status := testenv.Must(s.api().Status(ctx, job.id)); status.State != backend.Failed || s.said("has lost") != 1 || s.said(status.Error) == 0 {
			t.Errorf("a damaged job is %+v", status)
		}
	}
	failsAfter(cut, func(file []byte) []byte { return file[:len(file)-100] })
	s.stop()
	s.editStream("oddci-blobs", flipBitIn(data[1000:1020]))
	failsAfter(altered, flipBitIn([]byte(`"end":{"job":"`+altered.id.String())))

	if shown := s.oddci("instance", "show", damaged.String()); !strings.Contains(shown, "upload the image again") || s.said(damaged.String()) == 0 {
		t.Errorf("the damaged instance is:\n%s", shown)
	}
	s.finish(untouched)
	run()

	s.upload(data)
	testenv.Check(t, s.api().ResizeInstance(ctx, damaged, 1))
	s.oddci("job", "resume", cut.id.String())
	s.finish(cut)
	s.oddci("job", "delete", altered.id.String())
	s.stop()
	s.start()
	same(t, "the instance's error", testenv.Must(s.api().Instance(ctx, damaged)).Error, "")
	same(t, "the losses reported again", s.said("has lost"), 0)
}
