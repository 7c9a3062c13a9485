package records

import (
	"fmt"
	"io"
	"path"
	"strings"
)

// The formats of an input.
const (
	Lines = "lines"
	FASTA = "fasta"
	FASTQ = "fastq"
	CSV   = "csv"
	TSV   = "tsv"
	Raw   = "raw" // lines, with no byte changed and no file left out
)

// Formats lists them.
var Formats = []string{Lines, FASTA, FASTQ, CSV, TSV, Raw}

var formatByExtension = map[string]string{
	".fa": FASTA, ".fasta": FASTA, ".faa": FASTA, ".fna": FASTA, ".fq": FASTQ, ".fastq": FASTQ, ".csv": CSV, ".tsv": TSV,
}

// FormatOf returns the format that a file's name implies, or "" if it implies none.
func FormatOf(name string) string {
	name = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(name), ".gz"), ".zst")
	return formatByExtension[path.Ext(name)]
}

// Source is a file, a directory's archive, a range or the output of a parent block.
type Source struct {
	Name    string
	Range   *Range
	Archive bool
	Open    func() (io.ReadCloser, error) // of all but a range
}

// Cutter says how to cut sources into records.
type Cutter struct {
	Format string // by default each source's name decides, and then its content
	Start  string // if set, a record runs from one line that starts so to the next

	Tasks   int64 // if set, the records go into so many tasks, which may span sources
	Uncut   bool  // the records are not dealt as tasks, so the default format is lines
	Outputs bool  // the sources are what programs wrote, so they are not decoded

	MaxUnpacked int64  // bytes of one compressed source; 0 is no limit
	Dir         string // for temporary files
	// Outline keeps no more bytes than a first task can have. The input then has no digest.
	Outline bool
}

// joined reports whether a task may hold records of several sources.
func (c Cutter) joined() bool { return c.Tasks > 0 || c.Outputs }

// Cut cuts sources of one kind into records, one source after another.
func (c Cutter) Cut(sources ...Source) (*Input, error) {
	switch {
	case len(sources) > 0 && sources[0].Range != nil:
		return fromRanges(sources), nil
	case len(sources) > 0 && sources[0].Archive:
		return c.cutArchives(sources)
	}
	return c.cutText(sources)
}

func (c Cutter) cutText(sources []Source) (*Input, error) {
	s := newStored(c)
	err := c.eachText(sources, func(t *text) error {
		s.parts = append(s.parts, part{first: s.count, start: s.count, offset: s.Size()})
		if !c.Outputs {
			s.part().file = t.name
		}
		if len(sources) > 1 && !c.Outputs {
			s.part().name = t.name
		}
		if err := c.split(t, s); err != nil {
			return err
		}
		return s.endPart(c.joined())
	})
	return s.finish(nil, err)
}

func (c Cutter) split(t *text, s *stored) error {
	switch p := s.part(); {
	case c.Start != "":
		p.unit = "record"
	case t.format == FASTA:
		p.unit = "sequence"
		return splitFASTA(t, s)
	case t.format == FASTQ:
		p.unit = "read"
		return splitFASTQ(t, s)
	case t.format == CSV || t.format == TSV:
		p.unit = "row"
		return c.splitTable(t, s)
	default:
		p.unit = "line"
	}
	return splitLines(t, s, c.Start)
}

// Copy writes all that the sources hold to w.
func (c Cutter) Copy(w io.Writer, sources ...Source) error {
	if len(sources) > 0 && (sources[0].Range != nil || sources[0].Archive) {
		input, err := c.Cut(sources...)
		if err != nil {
			return err
		}
		defer input.Close()
		_, err = io.Copy(w, input.Reader(input.All()))
		return err
	}
	return c.eachText(sources, func(t *text) error {
		_, err := t.WriteTo(w)
		return err
	})
}

func (c Cutter) eachText(sources []Source, use func(*text) error) error {
	c.Uncut = c.Uncut || c.Tasks == 1 && len(sources) == 1
	for i, source := range sources {
		err := source.read(func(content io.Reader) error { return c.decode(content, source.Name, i < len(sources)-1, use) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (s Source) read(use func(io.Reader) error) error {
	content, err := s.Open()
	if err == nil {
		defer content.Close()
		err = use(content)
	}
	if err != nil && s.Name != "" {
		return fmt.Errorf("%.200s: %w", s.Name, err)
	}
	return err
}
