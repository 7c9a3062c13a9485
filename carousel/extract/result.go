package extract

import (
	"cmp"

	"github.com/oddci/oddci/carousel"
)

// Contents is what both commands say about a carousel.
type Contents struct {
	PID      uint16 `json:"pid"`
	Complete bool   `json:"complete"`
	// Missing holds paths, the root's as "/", and Reasons says why each is.
	Missing []string          `json:"missing"`
	Reasons map[string]string `json:"missing_reasons"`
	// Links are paths that lead into other carousels, which are not followed.
	Links []string `json:"links"`
}

func contentsOf(l carousel.Listing) Contents {
	c := Contents{PID: uint16(l.PID), Complete: true, Missing: []string{}, Reasons: map[string]string{}, Links: []string{}}
	for _, e := range l.Entries {
		if e.Missing != "" {
			c.miss(cmp.Or(e.Path, "/"), e.Missing)
		} else if e.Kind == carousel.KindLink {
			c.Links = append(c.Links, e.Path)
		}
	}
	return c
}

func (c *Contents) miss(path, reason string) {
	if _, known := c.Reasons[path]; !known {
		c.Complete, c.Missing, c.Reasons[path] = false, append(c.Missing, path), reason
	}
}
