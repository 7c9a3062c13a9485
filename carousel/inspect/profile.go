package inspect

import (
	"fmt"
	"path"
	"slices"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/tsmux/tr101290"
)

// limit is a bound of the DVB object carousel profile, on which HbbTV, MHP and Ginga build.
type limit struct {
	id, name, unit string
	max            int64
	// measure yields each thing that the bound applies to, and its value.
	measure func(l carousel.Listing, yield func(what string, value int64))
}

var limits = []limit{
	{"module-size", "Module of several objects", "bytes", 65536, func(l carousel.Listing, yield func(string, int64)) {
		objects := map[int]int{}
		for _, entry := range l.Entries {
			objects[entry.Module]++
		}
		for i, m := range l.Modules {
			if max(objects[i], m.Objects) > 1 {
				yield(fmt.Sprintf("module 0x%04X, which holds several objects,", m.ID), m.OriginalSize)
			}
		}
	}},
	{"module-blocks", "Blocks of a module", "blocks", 255, func(l carousel.Listing, yield func(string, int64)) {
		for _, m := range l.Modules {
			yield(fmt.Sprintf("module 0x%04X", m.ID), int64(m.Blocks))
		}
	}},
	{"directory-size", "Entries of a directory", "entries", 512, func(l carousel.Listing, yield func(string, int64)) {
		counts := map[string]int64{}
		for _, entry := range l.Entries {
			if dir := path.Dir("/" + entry.Path); entry.Path != "" {
				counts[dir]++
				yield("directory "+dir, counts[dir])
			}
		}
	}},
	{"path-length", "Length of a path", "bytes", 254, func(l carousel.Listing, yield func(string, int64)) {
		for _, entry := range l.Entries {
			yield("path /"+entry.Path, int64(len(entry.Path)))
		}
	}},
}

func (l limit) check(listings []carousel.Listing) tr101290.Check {
	c := tr101290.Check{ID: l.id, Name: l.name, Limit: float64(l.max), Unit: l.unit, Status: tr101290.Unchecked, Detail: "no object carousel"}
	for _, listing := range listings {
		if listing.DataCarousel {
			continue
		}
		if c.Status == tr101290.Unchecked {
			c.Status, c.Detail = tr101290.Pass, ""
		}
		l.measure(listing, func(what string, value int64) {
			if float64(value) > c.Measured && value > l.max {
				c.Status, c.Detail = tr101290.Fail, fmt.Sprintf("%s has %d %s, and the DVB profile advises at most %d", what, value, l.unit, l.max)
				c.Faults = []tr101290.Fault{{Detail: c.Detail}}
			}
			c.Measured = max(c.Measured, float64(value))
		})
	}
	return c
}

// checkProfile returns the checks of a platform. The generic profile has none, and neither has one without applications.
func checkProfile(profile carousel.Profile, listings []carousel.Listing, apps []Application) (checks []tr101290.Check) {
	if profile == carousel.Generic || profile.ApplicationType() == 0 {
		return nil
	}
	signalled := tr101290.Check{ID: "application", Name: "Application signalled", Unit: "errors", Status: tr101290.Pass}
	if !slices.ContainsFunc(apps, func(a Application) bool { return a.Type == profile.ApplicationType() }) {
		signalled.Measured = 1
		signalled.AddFault("", fmt.Sprintf("no AIT has an application for %v", profile))
	}
	checks = append(checks, signalled)
	for _, l := range limits {
		checks = append(checks, l.check(listings))
	}
	return checks
}
