package centre

import (
	"bytes"
	"slices"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/internal/wire"
)

// maxAttributes bounds the sets of attributes that are remembered, so that members share them.
const maxAttributes = 4096

// roster is the busy boxes of a watched instance. Only these, which work for jobs, are known
// to the centre one by one.
type roster struct {
	from    uint64 // the version at which the watch began
	members map[box.ID]member
	streams map[*cell]*stream
}

type member struct {
	attributes *box.Attributes
	stream     *stream // that last named it
}

// stream is one cell's changes of members, which begin with all that it has.
type stream struct {
	cell     *cell
	watch    uint64
	received int
	complete bool // those that it began with are in
}

func (in *instance) watchOf(cl *cell) uint64 {
	if in.roster == nil {
		return 0
	}
	return max(in.roster.from, cl.watchFrom)
}

// Watch has [Config.Member] told of an instance's busy boxes, and returns those that are known so far.
func (c *Centre) Watch(id uuid.UUID) (known []box.MemberChange) {
	in := c.find(id)
	if in == nil {
		return nil
	}
	if in.roster == nil {
		c.version++
		in.roster = &roster{from: c.version, members: map[box.ID]member{}, streams: map[*cell]*stream{}}
		c.direct()
	}
	for id, m := range in.roster.members {
		known = append(known, box.MemberChange{Box: id, Attributes: m.attributes})
	}
	slices.SortFunc(known, func(a, b box.MemberChange) int { return bytes.Compare(a.Box[:], b.Box[:]) })
	return known
}

// Unwatch ends that.
func (c *Centre) Unwatch(id uuid.UUID) {
	if in := c.find(id); in != nil {
		in.roster = nil
		c.version++
	}
}

func (c *Centre) followMembers(cl *cell, part *census.Part) {
	in := c.find(part.Instance)
	if in == nil || part.Watch != in.watchOf(cl) {
		return
	}
	s := in.roster.streams[cl]
	if s == nil || s.watch != part.Watch {
		s = &stream{cell: cl, watch: part.Watch}
		in.roster.streams[cl] = s
	}
	if part.Earlier != s.received { // a report was lost
		c.version++
		cl.watchFrom = c.version
		return
	}
	s.received += len(part.Members)
	for _, change := range part.Members {
		c.changeMember(in, s, change)
	}
	if !s.complete && !part.More {
		s.complete = true
		c.removeMembers(in, func(m member) bool { return m.stream.cell == cl && m.stream != s })
	}
}

// changeMember takes a cell's word only for its own boxes.
func (c *Centre) changeMember(in *instance, s *stream, change census.Member) {
	members := in.roster.members
	known, was := members[change.Box]
	switch attributes := c.parseAttributes(change.Attributes); {
	case attributes != nil && (s.cell.own || c.serves(s.cell, change.Box)):
		members[change.Box] = member{attributes, s}
		if known.attributes != attributes {
			c.config.Member(in.order.Instance, box.MemberChange{Box: change.Box, Attributes: attributes})
		}
	case was && known.stream.cell == s.cell:
		delete(members, change.Box)
		c.config.Member(in.order.Instance, box.MemberChange{Box: change.Box})
	}
}

func (c *Centre) serves(cl *cell, id box.ID) bool {
	guest := c.config.Census.Guest
	return c.routes[id.Shard()] == cl && (guest == nil || !guest(id))
}

func (c *Centre) parseAttributes(encoded []byte) *box.Attributes {
	attributes := c.attributes[string(encoded)]
	if attributes != nil || len(encoded) == 0 {
		return attributes
	}
	attributes, err := wire.ParseAttributes(encoded)
	if err != nil {
		return nil
	}
	if len(c.attributes) == maxAttributes {
		clear(c.attributes)
	}
	c.attributes[string(encoded)] = attributes
	return attributes
}

func (c *Centre) dropMembers(cl *cell) {
	for _, in := range c.instances {
		if in.roster != nil {
			c.removeMembers(in, func(m member) bool { return m.stream.cell == cl })
		}
	}
}

// removeMembers goes in the order of ids, so that a simulation repeats.
func (c *Centre) removeMembers(in *instance, gone func(member) bool) {
	var ids []box.ID
	for id, m := range in.roster.members {
		if gone(m) {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b box.ID) int { return bytes.Compare(a[:], b[:]) })
	for _, id := range ids {
		delete(in.roster.members, id)
		c.config.Member(in.order.Instance, box.MemberChange{Box: id})
	}
}
