package provider

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"

	"github.com/oddci/oddci/box"
)

// Census is the boxes of the cell in this process.
type Census interface {
	Box(box.ID) box.Status
	Boxes() iter.Seq[box.Status]
	Observe(report func(box.Change)) (stop func())
}

// Audience answers questions about one cell's boxes. A provider puts each to every cell, and merges the answers.
type Audience struct {
	census Census
	finder finder
}

// NewAudience returns one that costs nothing until it is asked.
func NewAudience(census Census) *Audience { return &Audience{census: census} }

// question is for a page or a selection.
type question struct {
	Page   *BoxQuery `json:"page,omitempty"`
	Among  []box.ID  `json:"among,omitempty"` // if set, only these may be on the page
	Select *Query    `json:"select,omitempty"`
}

type answer struct {
	Page      BoxPage   `json:"page"` // also the boxes of a selection
	Selection Selection `json:"selection"`
	Error     string    `json:"error,omitempty"`
}

// Answer takes a question from the provider of another process.
func (a *Audience) Answer(encoded json.RawMessage) json.RawMessage {
	var q question
	var reply answer
	err := json.Unmarshal(encoded, &q)
	if err == nil {
		reply, err = a.answer(&q)
		a.describeSelected(&reply)
	}
	if err != nil {
		reply = answer{Error: err.Error()}
	}
	encoded, _ = json.Marshal(reply) // attributes are finite, so it cannot fail
	return encoded
}

func (a *Audience) answer(q *question) (reply answer, err error) {
	if q.Page != nil {
		reply.Page = a.page(*q.Page, q.Among)
	}
	if q.Select != nil {
		reply.Selection, err = a.finder.find(a.census, *q.Select)
	}
	return reply, err
}

// describeSelected adds the attributes by which the selections of several cells are merged.
func (a *Audience) describeSelected(reply *answer) {
	for _, id := range reply.Selection.Boxes {
		reply.Page.Boxes = append(reply.Page.Boxes, Box{Status: a.census.Box(id)})
	}
}

// ask returns the answers of the cells for which there is a question, this process's first.
func (p *Provider) ask(ctx context.Context, questionFor func(cell box.Shards) *question) (answers []answer, err error) {
	if q := questionFor(box.AllShards); q != nil {
		own, err := p.audience.answer(q)
		if err != nil {
			return nil, err
		}
		answers = append(answers, own)
	}
	replies, err := p.controller.AskCells(ctx, func(cell box.Shards) (encoded json.RawMessage) {
		if q := questionFor(cell); q != nil {
			encoded, _ = json.Marshal(q) // it came as JSON, or from flags
		}
		return encoded
	})
	for i := 0; i < len(replies) && err == nil; i++ {
		var reply answer
		if err = json.Unmarshal(replies[i], &reply); reply.Error != "" {
			err = errors.New(reply.Error)
		}
		answers = append(answers, reply)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w: try again, and see 'oddci cell list'", ErrUnavailable, err)
	}
	return answers, nil
}
