package jobcmd

import (
	"cmp"
	"context"
	"io"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/provider"
)

// draft is a job on this machine, checked but not yet stored at a station.
type draft struct {
	spec    backend.JobSpec
	blobs   []box.Blob     // programs and common data
	sources map[int]source // of the blocks that have an input of their own, by index

	surveys map[int]backend.Survey // of those inputs, once checked
}

// check holds the job and its inputs to the backend's rules.
func (d *draft) check() error {
	if err := d.spec.Validate(); err != nil {
		return cliutil.Usagef("%w", err)
	}
	d.surveys = map[int]backend.Survey{}
	for i, source := range d.sources {
		err := source.read(func(content io.Reader) (err error) {
			d.surveys[i], err = backend.SurveyInput(&d.spec.Blocks[i], content)
			return err
		})
		if err != nil {
			return cliutil.Usagef("%w", err)
		}
	}
	return nil
}

// totals counts the records and tasks of the inputs. They are all that the job has
// unless blocks feed others or cut their own input.
func (d *draft) totals() (records, tasks int64, all bool) {
	all = len(d.surveys) == len(d.spec.Blocks)
	for i, survey := range d.surveys {
		records, tasks = records+survey.Records, tasks+survey.Tasks
		all = all && d.spec.Blocks[i].Pre.IsZero()
	}
	return records, tasks, all
}

// size is how many boxes the job takes at most.
func (d *draft) size() int {
	_, tasks, all := d.totals()
	if !all {
		tasks = backend.DefaultSize
	}
	quorum := 1
	for _, block := range d.spec.Blocks {
		quorum = max(quorum, block.Quorum)
	}
	return cmp.Or(d.spec.Size, int(min(max(tasks, 1)*int64(quorum), backend.DefaultSize)))
}

// needs lists what each block asks of the audience: the size, if the user gave one.
func (d *draft) needs() (needs []need) {
	for _, block := range d.spec.Blocks {
		if block.HasTasks() {
			needs = append(needs, need{block.Image, block.Require, max(d.spec.Size, block.Quorum, 1)})
		}
	}
	return needs
}

// store uploads programs, data and inputs, and names the inputs in the spec.
func (d *draft) store(ctx context.Context, station backend.Blobs) error {
	for i, source := range d.sources {
		if source.path == "" {
			continue
		}
		err := source.read(func(content io.Reader) error {
			digest, _, err := station.Put(ctx, content)
			d.spec.Blocks[i].Input = source.input(digest)
			return err
		})
		if err != nil {
			return err
		}
	}
	return provider.PutBlobs(ctx, station, d.blobs)
}

func (d *draft) blob(digest box.Digest) box.Blob {
	for _, blob := range d.blobs {
		if blob.Digest == digest {
			return blob
		}
	}
	return box.Blob{}
}

func (d *draft) close() {
	for _, source := range d.sources {
		source.close()
	}
}
