package extract

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/tsmux"
)

// Listed describes a carousel. Its times are nil where the stream does not tell.
type Listed struct {
	Contents
	CarouselID uint32 `json:"carousel_id"`
	// Type is "object" or "data".
	Type        string         `json:"type"`
	Cycle       *float64       `json:"cycle_seconds"`
	Files       []ListedFile   `json:"files"`
	Directories []string       `json:"directories"`
	Streams     []ListedStream `json:"streams"`
	Modules     []ListedModule `json:"modules"`
	// Others are the PIDs of the stream's other carousels.
	Others []uint16 `json:"other_pids"`
}

// ListedFile is a file, whether it was received or only named.
type ListedFile struct {
	Path string `json:"path"`
	// Size is nil for a file that was only named.
	Size      *int64   `json:"size"`
	Module    uint16   `json:"module"`
	Version   uint8    `json:"version"`
	WorstWait *float64 `json:"worst_wait_seconds"`
}

// ListedStream is a Stream or StreamEvent object.
type ListedStream struct {
	Path   string            `json:"path"`
	Events map[string]uint16 `json:"events"`
}

// ListedModule is a module.
type ListedModule struct {
	Download     uint32   `json:"download_id"`
	ID           uint16   `json:"id"`
	Version      uint8    `json:"version"`
	PID          uint16   `json:"pid"`
	Size         int64    `json:"size"`
	OriginalSize int64    `json:"original_size"`
	Compressed   bool     `json:"compressed"`
	Blocks       int      `json:"blocks"`
	Objects      int      `json:"objects"`
	Period       *float64 `json:"period_seconds"`
}

// List describes a carousel: that of a file at its last complete state, and a
// live one a cycle after it is complete. muxRate, if not 0, is the whole stream's
// and takes the place of its clock.
func List(ctx context.Context, source Source, muxRate int64) (Listed, error) {
	s, err := open(ctx, source)
	if err != nil {
		return Listed{}, err
	}
	defer s.close()
	survey := carousel.NewSurvey()
	var enough int64
	err = s.read(func(p *tsmux.Packet) bool {
		survey.Feed(p)
		if !survey.Complete(source.PID) {
			return true
		}
		s.inventory = nil
		// Within twice the time of one reception every module repeats, wherever reading began.
		packets := s.reader.Stats().Packets
		enough = cmp.Or(enough, 2*packets)
		return !s.input.Live() || packets < enough
	})
	if s.inventory != nil && err == nil {
		s.rereadEarlyBlocks(survey.FeedAgain)
	}
	found := survey.End(muxRate)
	chosen := slices.IndexFunc(found, func(c carousel.Summary) bool { return source.PID == 0 || c.PID == source.PID })
	if err != nil {
		return Listed{}, err
	}
	if chosen < 0 {
		return Listed{}, s.noCarousel()
	}
	listed := describe(found[chosen])
	for _, other := range slices.Delete(found, chosen, chosen+1) {
		listed.Others = append(listed.Others, uint16(other.PID))
	}
	return listed, nil
}

func describe(c carousel.Summary) Listed {
	l := Listed{
		Contents: contentsOf(c.Listing), CarouselID: c.ID, Type: "object", Cycle: secondsOf(c.Cycle),
		Files: []ListedFile{}, Directories: []string{}, Streams: []ListedStream{}, Modules: []ListedModule{}, Others: []uint16{},
	}
	if c.DataCarousel {
		l.Type = "data"
	}
	for i, m := range c.Modules {
		l.Modules = append(l.Modules, ListedModule{
			m.Download, m.ID, m.Version, uint16(m.PID), m.Size, m.OriginalSize, m.Compressed, m.Blocks, m.Objects, secondsOf(c.Periods[i]),
		})
	}
	for i, e := range c.Entries {
		switch {
		case e.Module < 0 || e.Path == "":
		case e.Kind == carousel.KindFile:
			m := c.Modules[e.Module]
			file := ListedFile{e.Path, nil, m.ID, m.Version, secondsOf(c.WorstWaits[i])}
			if e.Size >= 0 {
				file.Size = &e.Size
			}
			l.Files = append(l.Files, file)
		case e.Kind == carousel.KindDirectory:
			l.Directories = append(l.Directories, e.Path)
		default:
			stream := ListedStream{e.Path, map[string]uint16{}}
			for _, event := range e.Events {
				stream.Events[event.Name] = event.ID
			}
			l.Streams = append(l.Streams, stream)
		}
	}
	return l
}

func secondsOf(d time.Duration) *float64 {
	if d == 0 {
		return nil
	}
	return new(d.Round(time.Microsecond).Seconds())
}
