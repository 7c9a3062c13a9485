package worker

import (
	"time"

	"github.com/oddci/oddci/internal/wire"
)

// maxSaveRepeats is how often a run that has failed repeats a piece of its last checkpoint,
// before it returns its result without that.
const maxSaveRepeats = 5

// saving is a run's checkpoint on its way to the station. One that comes meanwhile waits,
// so that a slow channel still completes some.
type saving struct {
	content, next []byte
	checksum      uint32
	acknowledged  int
	repeats       int
}

// Save sends a checkpoint of a run that has not finished.
func (c *Core) Save(now time.Time, run *Run, content []byte) {
	switch {
	case run.stage != running:
	case run.saving.content != nil:
		run.saving.next = content
	default:
		run.beginSave(now, content)
		c.renew(now, run)
	}
}

func (r *Run) beginSave(now time.Time, content []byte) {
	r.saving = saving{content: content, checksum: wire.OutputChecksum(content)}
	r.begin(now, len(content))
}

func (c *Core) sendSave(now time.Time, run *Run) {
	s := &run.saving
	rest := s.content[s.acknowledged:]
	s.repeats++
	c.ask(now, run, wire.Save{LeaseID: run.LeaseID, Size: len(s.content), Checksum: s.checksum, Offset: s.acknowledged, Data: rest[:min(len(rest), run.piece)]})
}

func (c *Core) onSaved(now time.Time, run *Run, saved wire.Saved) {
	s := &run.saving
	if s.content == nil || saved.Checksum != s.checksum || saved.Have == s.acknowledged || saved.Have > len(s.content) {
		return
	}
	s.acknowledged, s.repeats = saved.Have, 0
	run.answered(now)
	if s.acknowledged == len(s.content) {
		run.beginSave(now, s.next)
	}
	switch {
	case run.stage == returning:
		c.upload(now, run)
	case s.content != nil:
		c.renew(now, run)
	default:
		c.timers.Set(&run.timer, now.Add(wire.RenewEvery))
	}
}

// checkpoint returns what the station has sent after the input, if that is whole.
func (r *Run) checkpoint() []byte {
	content := r.Input[min(r.InputSize, len(r.Input)):]
	if len(content) != r.CheckpointSize || wire.OutputChecksum(content) != r.CheckpointChecksum {
		return nil
	}
	return content
}
