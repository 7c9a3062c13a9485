// Package journal holds the backend's stored formats.
package journal

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/backend/internal/taskargs"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/msglog"
)

// The journal's subjects are
//
//	job.<job>                         a job's notes
//	results.<recipe>.<job>.<cutting>  one block's results
const (
	AllNotes   = "job.*"
	AllResults = "results.*.*.*"
)

// NotesOf returns the subject of a job's notes.
func NotesOf(job uuid.UUID) string { return "job." + job.String() }

// ResultsOf matches all results of a job.
func ResultsOf(job uuid.UUID) string { return Results("*", job.String(), "*") }

// Results returns a subject or a filter of results.
func Results(recipe, job, cutting string) string {
	return "results." + recipe + "." + job + "." + cutting
}

// JobOf returns the job that a subject of notes or results belongs to.
func JobOf(subject string) (uuid.UUID, error) {
	tokens := strings.Split(subject, ".")
	id, err := uuid.Parse(tokens[len(tokens)/2])
	if err != nil {
		return id, fmt.Errorf("subject %q: %w", subject, msglog.ErrDamaged)
	}
	return id, nil
}

// Recipe names all that decides a task's result besides its input and its seed.
func (j *Job) Recipe(b *backend.BlockSpec) string {
	text := fmt.Appendf(nil, "%q %q %q %d %s", j.Spec.Owner, b.Name, b.Args, max(b.Quorum, 1), ImageKey(b.Image))
	if len(b.Env) > 0 {
		text = fmt.Appendf(text, " env %q", b.Env)
	}
	if !b.LiteralArgs && taskargs.Mentions(b.Args) || b.LiteralArgs && b.Format != backend.Raw {
		text = fmt.Appendf(text, " literal %t", b.LiteralArgs) // upgraded jobs are raw and literal, and keep their keys
	}
	if generation := j.Generations[b.Name]; generation > 0 {
		text = fmt.Appendf(text, " %s %d", j.ID, generation)
	}
	return token(text)
}

// ImageKey is the same for equal images only.
func ImageKey(image box.Image) string {
	key := []byte(image.Data.String())
	for _, platform := range slices.Sorted(maps.Keys(image.Programs)) {
		key = fmt.Appendf(key, " %q %s", platform, image.Programs[platform])
	}
	return string(key)
}

// Cutting names a block's records, how they are cut into tasks, and the tasks' seeds.
func Cutting(b *backend.BlockSpec, records box.Digest, adaptive bool, seeding Seeding) string {
	if adaptive {
		return token(seeding.append(records[:]))
	}
	return token(seeding.append(fmt.Appendf(nil, "%s %d %d", records, max(b.Chunk, 1), b.Tasks)))
}

func token(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

// Keys returns, by name, a digest of all that decides each block's output.
func (j *Job) Keys() (map[string]box.Digest, error) {
	order, err := j.Spec.Order()
	keys := make(map[string]box.Digest, len(order))
	for _, i := range order {
		b := &j.Spec.Blocks[i]
		text := fmt.Appendf(nil, "%s %s %q %s %q %q %d %d %t %s %s", j.Recipe(b), b.Pre.Program, b.Pre.Args, b.Post.Program, b.Post.Args,
			b.RecordStart, max(b.Chunk, 1), b.Tasks, b.AutoChunk, b.Input.File, b.Input.Directory)
		if r := b.Input.Range; r != nil {
			text = fmt.Appendf(text, " %d..%d", r.First, r.Last)
		}
		if b.Input.Range == nil && (b.Format != backend.Raw || len(b.Inputs) > 0) { // the keys of upgraded jobs lack these
			text = fmt.Appendf(text, " %q", b.Format)
			for _, input := range b.OwnInputs() {
				text = fmt.Appendf(text, " %q %s %s %v", records.FormatOf(input.Name), input.File, input.Directory, input.Range)
			}
		}
		text = appendLabels(text, b)
		for _, parent := range b.After {
			text = fmt.Appendf(text, " %s", keys[parent])
		}
		keys[b.Name] = sha256.Sum256(j.Seeding(b).append(text))
	}
	return keys, err
}

// appendLabels adds to a key the parameters, and the names that may show in a block's output.
func appendLabels(key []byte, b *backend.BlockSpec) []byte {
	for _, p := range b.Params {
		key = fmt.Appendf(key, " param %q %q %q", p.Name, p.Values, p.Range)
	}
	if b.Tag {
		key = append(key, " tag"...)
	}
	if !b.LiteralArgs && taskargs.Mentions(b.Args, taskargs.Name) {
		for _, input := range b.OwnInputs() {
			key = fmt.Appendf(key, " name %q", input.Name)
		}
	}
	return key
}
