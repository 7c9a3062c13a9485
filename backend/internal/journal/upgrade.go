package journal

import (
	"slices"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/taskargs"
)

// upgrade spells out what a spec meant in the first format of notes: inputs were
// cut as raw bytes, {} was the only placeholder, WASI memory was capped in silence, and the default limit on memory
// was written out although it asked nothing of a box.
func (j *Job) upgrade() {
	const defaultMemory = 512 << 20
	j.Upgraded = true
	for i := range j.Spec.Blocks {
		b := &j.Spec.Blocks[i]
		b.Format, b.LiteralArgs = backend.Raw, taskargs.Mentions(b.Args)
		if b.Limits.Memory == defaultMemory {
			b.Limits.Memory = 0
		}
		if b.WASIOnly() {
			b.Limits.Memory = min(b.Limits.Memory, backend.MaxWASIMemory)
		}
		b.Pre.Limits.Memory = min(b.Pre.Limits.Memory, backend.MaxWASIMemory)
		b.Post.Limits.Memory = min(b.Post.Limits.Memory, backend.MaxWASIMemory)
	}
}

// keepRecords lets an upgraded job that is not done finish on the records that it
// started with, when the command that made it is run again.
func (j *Job) keepRecords(next *backend.JobSpec) {
	if !j.Upgraded || j.End != nil && j.End.State == backend.Done {
		return
	}
	before := map[string]*backend.BlockSpec{}
	for i := range j.Spec.Blocks {
		before[j.Spec.Blocks[i].Name] = &j.Spec.Blocks[i]
	}
	next.Blocks = slices.Clone(next.Blocks)
	for i := range next.Blocks {
		b := &next.Blocks[i]
		old := before[b.Name]
		if old == nil || old.Format != backend.Raw || b.Format != "" || len(b.Inputs) > 0 {
			continue
		}
		if b.Input.File == old.Input.File && b.Input.Directory == old.Input.Directory && slices.Equal(b.After, old.After) {
			b.Format, b.LiteralArgs = backend.Raw, old.LiteralArgs && slices.Equal(b.Args, old.Args)
		}
	}
}
