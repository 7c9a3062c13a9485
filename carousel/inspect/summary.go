package inspect

import (
	"slices"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tr101290"
)

func summarise(listing carousel.Listing) Carousel {
	c := Carousel{PID: listing.PID, ID: listing.ID, Kind: "object", Modules: len(listing.Modules), Listed: true, Breaches: []string{}}
	if listing.DataCarousel {
		c.Kind = "data"
	}
	for _, entry := range listing.Entries {
		if entry.Kind == carousel.KindFile {
			c.Files++
		}
		c.Listed = c.Listed && (entry.Kind != carousel.KindDirectory || entry.Missing == "")
	}
	for _, module := range listing.Modules {
		c.Bytes += module.OriginalSize
		c.BytesOnAir += module.Size
	}
	for _, l := range limits {
		if check := l.check([]carousel.Listing{listing}); check.Status == tr101290.Fail {
			c.Breaches = append(c.Breaches, check.Detail)
		}
	}
	return c
}

// nameEvents finds each event's name among the StreamEvent objects of its program.
func nameEvents(events []Event, listings []carousel.Listing, programs []Program) {
	programOf := func(pid tsmux.PID) int {
		return slices.IndexFunc(programs, func(p Program) bool {
			return slices.ContainsFunc(p.Components, func(c Component) bool { return c.PID == pid })
		})
	}
	for _, listing := range listings {
		names := map[uint16]string{}
		for _, entry := range listing.Entries {
			for _, event := range entry.Events {
				names[event.ID] = event.Name
			}
		}
		for i, event := range events {
			if event.Name == "" && programOf(event.PID) == programOf(listing.PID) {
				events[i].Name = names[event.ID]
			}
		}
	}
}
