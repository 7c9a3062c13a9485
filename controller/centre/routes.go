package centre

import (
	"cmp"
	"slices"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/internal/wire"
)

// Route is who serves a shard. In the zero value, nobody does.
type Route struct {
	Own  bool       // the centre's own cell
	Cell box.Shards // or this one
}

// Routes has each shard's.
type Routes [box.ShardCount]Route

// route follows a change among the cells.
func (c *Centre) route() {
	serves := c.assignShards()
	c.version++
	for _, cl := range c.cells {
		if slices.Equal(cl.serves, serves[cl]) {
			continue
		}
		if !cl.active() { // what it has heard meanwhile is out of date
			c.startCount(cl)
		}
		cl.serves, cl.recountFrom, cl.watchFrom, cl.held = serves[cl], c.version, c.version, true
		if !cl.active() {
			c.dropMembers(cl)
		}
	}
	c.plan, c.step, c.summed, c.needsPlan, c.routesVersion = nil, census.Step{}, false, true, c.version
	c.Republish()
}

// assignShards gives each shard to the narrowest cell that has it and can serve. So a new cell
// takes its shards from a wider one, which gets them back when that is drained or lost.
func (c *Centre) assignShards() (serves map[*cell][]box.Shards) {
	c.routes = [box.ShardCount]*cell{}
	var routes Routes
	widestFirst := slices.SortedStableFunc(slices.Values(c.cells), func(a, b *cell) int { return cmp.Compare(b.Shards.Len(), a.Shards.Len()) })
	for _, cl := range widestFirst {
		for shard := cl.Shards.First; shard < cl.Shards.End; shard++ {
			switch {
			case cl.closing > 0:
				c.routes[shard], routes[shard] = nil, Route{}
			case cl.own:
				c.routes[shard], routes[shard] = cl, Route{Own: true}
			case !cl.Drained && !cl.Lost:
				c.routes[shard], routes[shard] = cl, Route{Cell: cl.Shards}
			}
		}
	}
	c.config.Routed(&routes)
	serves = map[*cell][]box.Shards{}
	for shards, cl := range c.runs {
		serves[cl] = append(serves[cl], shards)
	}
	return serves
}

// Aired says that the last control file is on air. Until boxes can hear of their new
// cell, its count of them does not begin to run out.
func (c *Centre) Aired() {
	c.run = cmp.Or(c.run, c.serial)
	if c.airedRoutes = c.signedRoutes; c.airedRoutes != c.routesVersion {
		return
	}
	for _, cl := range c.cells {
		if cl.held {
			cl.held = false
			c.version++
		}
	}
}

// runs yields each range of shards that one cell serves, or none.
func (c *Centre) runs(yield func(box.Shards, *cell) bool) {
	for first, end := 0, 1; first < box.ShardCount; end++ {
		if end == box.ShardCount || c.routes[end] != c.routes[first] {
			if !yield(box.Shards{First: first, End: end}, c.routes[first]) {
				return
			}
			first = end
		}
	}
}

func (c *Centre) directory() (listed []wire.Cell) {
	for shards, cl := range c.runs {
		if cl == nil {
			listed = append(listed, wire.Cell{Shards: shards})
		} else if !cl.own {
			listed = append(listed, wire.Cell{Shards: shards, Census: cl.Census, Addresses: cl.Addresses})
		}
	}
	return listed
}
