package backend

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/oddci/oddci/box"
)

// Names says what a user calls blobs, such as the files that they came from. It is only for show.
type Names map[box.Digest]string

// Add names a blob, with what is printable of the name.
func (n *Names) Add(digest box.Digest, name string) {
	if digest.IsZero() || name == "" {
		return
	}
	if *n == nil {
		*n = Names{}
	}
	name = strings.Join(strings.FieldsFunc(name, unicode.IsControl), " ")
	(*n)[digest] = strings.ToValidUTF8(name[:min(len(name), maxNameBytes)], "")
}

// AddImage names an image's programs and its common data.
func (n *Names) AddImage(image box.Image, program, data string) {
	for _, digest := range image.Programs {
		n.Add(digest, program)
	}
	n.Add(image.Data, data)
}

// Only returns the names of these blobs.
func (n Names) Only(digests []box.Digest) (kept Names) {
	for _, digest := range digests {
		kept.Add(digest, n[digest])
	}
	return kept
}

// Validate returns a [*SpecError] for a name that cannot be shown.
func (n Names) Validate() error {
	for _, name := range n {
		if !printable(name) {
			return &SpecError{Problem: fmt.Sprintf("the names of files must be printable text of at most %d bytes", maxNameBytes)}
		}
	}
	return nil
}

// BlockFiles is what a block's programs and files are called, as far as they have names.
type BlockFiles struct {
	Programs []string `json:"programs,omitempty"`
	Data     string   `json:"data,omitempty"`
	Pre      string   `json:"pre,omitempty"`
	Post     string   `json:"post,omitempty"`
	Inputs   []string `json:"inputs,omitempty"` // the first [MaxListed]
}

// Files returns the names of a block's programs and files.
func (n Names) Files(b *BlockSpec) BlockFiles {
	files := BlockFiles{Data: n[b.Image.Data], Pre: n[b.Pre.Program], Post: n[b.Post.Program]}
	programs := n.Only(slices.Collect(maps.Values(b.Image.Programs)))
	files.Programs = slices.Compact(slices.Sorted(maps.Values(programs)))
	inputs := b.OwnInputs()
	for _, input := range inputs[:min(len(inputs), MaxListed)] {
		if input.Name != "" {
			files.Inputs = append(files.Inputs, input.Name)
		}
	}
	return files
}
