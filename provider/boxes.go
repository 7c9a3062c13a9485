package provider

import (
	"bytes"
	"slices"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
)

// Box is what a station knows of one box.
type Box struct {
	box.Status
	Owner  string `json:"owner,omitempty"`
	Banned bool   `json:"banned,omitempty"`
}

// BoxQuery asks for a page of the audience, in the order of ids.
type BoxQuery struct {
	After    box.ID
	Limit    int
	State    *box.State // when set, only boxes in this state
	Instance uuid.UUID  // when set, only its boxes
}

// BoxPage is the answer to a [BoxQuery].
type BoxPage struct {
	Boxes []Box  `json:"boxes"`
	Total int    `json:"total"`          // on all pages
	Next  string `json:"next,omitempty"` // where the next page starts after, unless this is the last
}

// Box returns what the census knows of a box.
func (p *Provider) Box(id box.ID) box.Status {
	status := p.controller.Box(id)
	status.ID = id
	return status
}

// Boxes reads the census once, and holds no more than two pages of it. Heartbeats
// wait meanwhile, so keep shown quick.
func (p *Provider) Boxes(query BoxQuery, shown func(box.ID) bool) BoxPage {
	page, limit, remaining := BoxPage{Boxes: []Box{}}, max(query.Limit, 1), 0
	var last *box.ID // no later box can be on the page
	trim := func() {
		slices.SortFunc(page.Boxes, func(a, b Box) int { return bytes.Compare(a.ID[:], b.ID[:]) })
		if len(page.Boxes) >= limit {
			page.Boxes, last = page.Boxes[:limit], new(page.Boxes[limit-1].ID)
		}
	}
	for status := range p.controller.Boxes() {
		if query.State != nil && status.State != *query.State || query.Instance != uuid.Nil && status.Instance != query.Instance || !shown(status.ID) {
			continue
		}
		page.Total++
		if bytes.Compare(status.ID[:], query.After[:]) <= 0 {
			continue
		}
		remaining++
		if last != nil && bytes.Compare(status.ID[:], last[:]) > 0 {
			continue
		}
		page.Boxes = append(page.Boxes, Box{Status: status})
		if len(page.Boxes) == 2*limit {
			trim()
		}
	}
	trim()
	if remaining > limit {
		page.Next = last.String()
	}
	return page
}
