package jobcmd

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/cmd/internal/cliutil"
)

// localJob is a job on this machine, not yet stored at a station.
type localJob struct {
	spec    backend.JobSpec
	images  localImages
	sources map[int][]source // of the blocks that have inputs of their own, by index
	reads   []usedPath       // all that it was made from

	surveys map[int]backend.Survey // of the sources, once checked
}

// openInputs makes files or directories the inputs of a block. The names are what the user typed.
func (local *localJob) openInputs(block int, paths, names []string, stdin io.Reader) error {
	var inputs []backend.Input
	for i, path := range paths {
		if path == "-" && slices.Contains(paths[:i], "-") {
			return errors.New("stdin can be read only once: give - once")
		}
		s, err := openSource(path, stdin)
		if err != nil {
			return err
		}
		if path != "-" {
			s.name = names[i]
		}
		local.sources[block], inputs = append(local.sources[block], s), append(inputs, s.input(unstored))
		local.reads = append(local.reads, usedPath{path, inputRole})
	}
	local.spec.Blocks[block].SetInputs(inputs...)
	return nil
}

// check holds the job and its inputs to the backend's rules, and makes sure that
// none of the outputs touches what the job reads.
func (local *localJob) check(outputs []writtenPath) error {
	if err := checkOverlap(outputs, local.reads); err != nil {
		return err
	}
	if err := local.spec.Validate(); err != nil {
		return cliutil.Usagef("%w", err)
	}
	local.surveys = map[int]backend.Survey{}
	for _, i := range slices.Sorted(maps.Keys(local.sources)) {
		survey, err := backend.SurveyInputs(&local.spec.Blocks[i], func(n int) (io.ReadCloser, error) { return local.sources[i][n].open() })
		if err != nil {
			return cliutil.Usagef("%w", err)
		}
		local.surveys[i] = survey
	}
	return nil
}

// totals counts the records and tasks of the inputs. They are all that the job has
// unless blocks feed others or cut their own input.
func (local *localJob) totals() (records, tasks int64, all bool) {
	all = len(local.surveys) == len(local.spec.Blocks)
	for i, survey := range local.surveys {
		records, tasks = records+survey.Records, tasks+survey.Tasks
		all = all && local.spec.Blocks[i].Pre.IsZero()
	}
	return records, tasks, all
}

// size is how many boxes the job takes at most.
func (local *localJob) size() int {
	_, tasks, all := local.totals()
	if !all {
		tasks = backend.DefaultSize
	}
	quorum := 1
	for _, block := range local.spec.Blocks {
		quorum = max(quorum, block.Quorum)
	}
	return cmp.Or(local.spec.Size, int(min(max(tasks, 1)*int64(quorum), backend.DefaultSize)))
}

// needs lists what each block asks of the audience: the size, if the user gave one.
func (local *localJob) needs() (needs []need) {
	for _, block := range local.spec.Blocks {
		if block.HasTasks() {
			needs = append(needs, need{image: block.Image, require: block.Requirements(), memory: block.Limits.Memory, boxes: max(local.spec.Size, block.Quorum, 1)})
		}
	}
	return needs
}

// store uploads programs, data and inputs, and names the inputs in the spec.
func (local *localJob) store(ctx context.Context, station backend.Blobs) error {
	for i, sources := range local.sources {
		inputs := local.spec.Blocks[i].OwnInputs()
		for n, source := range sources {
			content, err := source.open()
			if err != nil {
				return err
			}
			digest, _, err := station.Put(ctx, content)
			content.Close()
			if err != nil {
				return err
			}
			inputs[n] = source.input(digest)
		}
		local.spec.Blocks[i].SetInputs(inputs...)
	}
	return local.storeImages(ctx, station)
}

func (local *localJob) close() {
	for _, sources := range local.sources {
		for _, source := range sources {
			source.close()
		}
	}
}
