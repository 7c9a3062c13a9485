package sched_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
)

var usersInstance = uuid.UUID{0xFF}

// pool prints its calls. Its events come from a transcript's commands.
type pool struct {
	box.Pool // the scheduler calls no other method
	printf   func(string, ...any)
	seen     []uuid.UUID
	opened   []uuid.UUID
	watchers map[uuid.UUID]func(box.InstanceEvent)
	refusal  error // of the next call
}

func (p *pool) instance(a arguments) uuid.UUID { return p.seen[max(a.number("instance"), 1)-1] }

func (p *pool) withNames(text string) string {
	for i, id := range p.seen {
		text = strings.ReplaceAll(text, id.String(), strconv.Itoa(i+1))
	}
	return text
}

func (p *pool) call(verb string, id uuid.UUID, detail string) error {
	if !slices.Contains(p.seen, id) {
		p.seen = append(p.seen, id)
	}
	err := p.refusal
	p.refusal = nil
	if err != nil {
		detail += ": " + err.Error()
	}
	p.printf("pool %s instance %s%s", verb, p.withNames(id.String()), detail)
	return err
}

func (p *pool) Open(_ context.Context, spec box.InstanceSpec, _ []box.Blob) error {
	err := p.call("open", spec.ID, fmt.Sprint(" with size ", spec.Size))
	if err == nil {
		p.opened = append(p.opened, spec.ID)
	}
	return err
}

func (p *pool) Resize(_ context.Context, id uuid.UUID, size int) error {
	return p.call("resize", id, fmt.Sprint(" to ", size))
}

func (p *pool) Release(_ context.Context, id uuid.UUID) error {
	err := p.call("release", id, "")
	if err == nil {
		p.opened = slices.DeleteFunc(p.opened, func(other uuid.UUID) bool { return other == id })
	}
	return err
}

func (p *pool) Evict(_ context.Context, id uuid.UUID, evicted box.ID) error {
	return p.call("evict "+boxName(evicted)+" from", id, "")
}

func (p *pool) Watch(_ context.Context, id uuid.UUID, report func(box.InstanceEvent)) (func(), error) {
	p.watchers[id] = report
	return func() {
		delete(p.watchers, id)
		p.printf("pool unwatch instance %s", p.withNames(id.String()))
	}, p.call("watch", id, "")
}
