package pack

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/oddci/oddci/box"
)

// Report tells the user what goes on air.
type Report struct {
	Programs []Packed `json:"programs"`
	Hidden   []string `json:"hidden,omitempty"` // the hidden files that were left out
}

// Packed is one build of a packed program.
type Packed struct {
	Name     string       `json:"name"`
	Platform box.Platform `json:"platform"`
	Parts    []string     `json:"parts"` // programs, packages and folders
	Files    int          `json:"files"`
	Size     int64        `json:"size"` // without bytecode
	// Private has all that comes from outside this machine's system directories.
	Private []Placed `json:"private,omitempty"`
	// Unpacked lists programs that a shell script runs and the image lacks.
	Unpacked []string `json:"unpacked,omitempty"`
}

// Placed is a file or folder of this machine, and its path in the image.
type Placed struct {
	From string `json:"from"`
	To   string `json:"to"`
}

func (r *Report) addProgram(name string, p *packer) {
	packed := Packed{Name: name, Platform: p.platform, Unpacked: p.unpacked()}
	for _, e := range p.entries {
		if e.mode.IsRegular() {
			packed.Files, packed.Size = packed.Files+1, packed.Size+e.size
		}
	}
	for _, layer := range p.layers {
		if layer != baseLayer && !strings.HasSuffix(layer, librariesSuffix) && p.hasFileIn(layer) {
			packed.Parts = append(packed.Parts, layer)
		}
	}
	for _, f := range p.private {
		packed.Private = append(packed.Private, Placed{f.path, p.pathOf(f)})
	}
	for _, f := range p.hidden {
		r.Hidden = appendNew(r.Hidden, f.path)
	}
	r.Programs = append(r.Programs, packed)
}

func (t *tree) hasFileIn(layer string) bool {
	for _, e := range t.entries {
		if e.layer == layer && e.mode.IsRegular() {
			return true
		}
	}
	return false
}

// Print writes the report as sentences.
func (r Report) Print(w io.Writer) {
	for _, p := range r.Programs {
		fmt.Fprintf(w, "Packed %s for %s: %s in %s (%s).\n", p.Name, p.Platform,
			humanize.Bytes(uint64(p.Size)), english.Plural(p.Files, "file", ""), strings.Join(p.Parts, ", "))
		if len(p.Private) > 0 {
			fmt.Fprintln(w, "Images go on air in the clear, and this one holds these files of yours:")
		}
		for _, f := range p.Private {
			fmt.Fprintf(w, "  %s, as %s\n", f.From, f.To)
		}
		if len(p.Unpacked) > 0 {
			flags := slices.Clone(p.Unpacked)
			for i, name := range flags {
				flags[i] = "--with " + shellescape.Quote(name)
			}
			fmt.Fprintf(w, "Warning: a script runs %s, which the image lacks: add %s.\n", english.WordSeries(p.Unpacked, "and"), strings.Join(flags, " "))
		}
	}
	const shown = 3
	if names := r.Hidden; len(names) > 0 {
		if len(names) > shown {
			names = append(names[:shown:shown], humanize.Comma(int64(len(names)-shown))+" more")
		}
		fmt.Fprintf(w, "Hidden files stay out unless you give --hidden: %s.\n", english.WordSeries(names, "and"))
	}
}
