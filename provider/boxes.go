package provider

import (
	"bytes"
	"context"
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
func (p *Provider) Box(ctx context.Context, id box.ID) (box.Status, error) {
	if p.controller.Serves(id) {
		return p.controller.Box(id), nil
	}
	page, err := p.BoxesAmong(ctx, BoxQuery{}, []box.ID{id})
	if len(page.Boxes) == 0 {
		return box.Status{ID: id}, err
	}
	return page.Boxes[0].Status, err
}

// Boxes has each cell read its census once, and holds no more than a page of each.
func (p *Provider) Boxes(ctx context.Context, query BoxQuery) (BoxPage, error) {
	return p.page(ctx, query, func(box.Shards) *question { return &question{Page: &query} })
}

// BoxesAmong is [Provider.Boxes] for those of some boxes that are in the audience.
func (p *Provider) BoxesAmong(ctx context.Context, query BoxQuery, ids []box.ID) (BoxPage, error) {
	return p.page(ctx, query, func(cell box.Shards) *question {
		among := slices.DeleteFunc(slices.Clone(ids), func(id box.ID) bool { return !cell.Has(id.Shard()) })
		if len(among) == 0 {
			return nil
		}
		return &question{Page: &query, Among: among}
	})
}

func (p *Provider) page(ctx context.Context, query BoxQuery, questionFor func(cell box.Shards) *question) (BoxPage, error) {
	answers, err := p.ask(ctx, questionFor)
	pages := pager{BoxPage: BoxPage{Boxes: []Box{}}, limit: max(query.Limit, 1)}
	for _, answer := range answers {
		pages.Total, pages.more = pages.Total+answer.Page.Total, pages.more || answer.Page.Next != ""
		for _, b := range answer.Page.Boxes {
			pages.add(b.Status)
		}
	}
	return pages.finish(), err
}

// page holds up heartbeats while it reads the whole census.
func (a *Audience) page(query BoxQuery, among []box.ID) BoxPage {
	boxes := a.census.Boxes()
	if among != nil {
		boxes = func(yield func(box.Status) bool) {
			for i := 0; i < len(among) && yield(a.census.Box(among[i])); {
				i++
			}
		}
	}
	pages := pager{BoxPage: BoxPage{Boxes: []Box{}}, limit: max(query.Limit, 1)}
	for status := range boxes {
		if !status.Present() || query.State != nil && status.State != *query.State || query.Instance != uuid.Nil && status.Instance != query.Instance {
			continue
		}
		pages.Total++
		if bytes.Compare(status.ID[:], query.After[:]) > 0 {
			pages.add(status)
		}
	}
	return pages.finish()
}

// pager keeps the boxes with the lowest ids, in the memory of two pages.
type pager struct {
	BoxPage
	limit int
	last  *box.ID // no later box can be on the page
	more  bool    // some are left out
}

func (p *pager) add(status box.Status) {
	if p.last != nil && bytes.Compare(status.ID[:], p.last[:]) > 0 {
		return
	}
	p.Boxes = append(p.Boxes, Box{Status: status})
	if len(p.Boxes) == 2*p.limit {
		p.trim()
	}
}

func (p *pager) trim() {
	slices.SortFunc(p.Boxes, func(a, b Box) int { return bytes.Compare(a.ID[:], b.ID[:]) })
	if len(p.Boxes) > p.limit {
		p.Boxes, p.last, p.more = p.Boxes[:p.limit], new(p.Boxes[p.limit-1].ID), true
	}
}

func (p *pager) finish() BoxPage {
	if p.trim(); p.more && len(p.Boxes) > 0 {
		p.Next = p.Boxes[len(p.Boxes)-1].ID.String()
	}
	return p.BoxPage
}
