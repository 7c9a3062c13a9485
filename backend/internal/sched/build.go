package sched

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/box"
)

// buildJob makes a job's blocks, groups and plugins, and changes nothing else.
func (s *Scheduler) buildJob(record *journal.Job) (*job, error) {
	if err := record.Spec.Validate(); err != nil {
		return nil, err
	}
	j := &job{
		s: s, record: record, state: backend.Running, started: s.now, ranBefore: record.RunTime(),
		standings: map[box.ID]backend.Standing{}, usedBoxes: map[box.ID]struct{}{},
	}
	j.station = &member{job: j, node: &node{attributes: &box.Attributes{}, cores: 1}, present: true}
	if err := j.buildBlocks(); err != nil {
		return nil, err
	}
	if err := j.addPlugins(slices.Sorted(maps.Keys(record.Spec.Plugins))); err != nil {
		return nil, err
	}
	if err := j.addPlugins(j.defaultPlugins()); err != nil {
		return nil, err
	}
	for _, b := range j.blocks {
		if err := b.consultPlugins(); err != nil {
			return nil, err
		}
	}
	for _, g := range j.groups {
		g.allocator = new(firstCome)
		if j.plugin.Allocator != nil {
			g.allocator = j.plugin.Allocator(g)
		}
	}
	return j, nil
}

func (j *job) buildBlocks() error {
	keys, err := j.record.Keys()
	named, groups := map[string]*block{}, map[string]*group{}
	for i := range j.record.Spec.Blocks {
		spec := &j.record.Spec.Blocks[i]
		b := &block{job: j, spec: spec, index: i, state: backend.Waiting, checkpoint: journal.Checkpoint{Name: spec.Name, Key: keys[spec.Name]}}
		named[spec.Name] = b
		j.blocks, j.blockViews = append(j.blocks, b), append(j.blockViews, b)
		b.readFailed = j.abort
		if !spec.HasTasks() {
			continue
		}
		g := j.newGroup(spec)
		if groups[g.key] == nil {
			groups[g.key] = g
			j.groups, j.groupViews = append(j.groups, g), append(j.groupViews, g)
		}
		b.group = groups[g.key]
		b.group.blocks = append(b.group.blocks, b)
		b.group.unfinished++
	}
	for _, b := range j.blocks {
		for _, name := range b.spec.After {
			parent := named[name]
			b.parents = append(b.parents, parent)
			parent.children = append(parent.children, b)
		}
		b.pendingParents = len(b.parents)
	}
	j.unfinished = len(j.blocks)
	return err
}

func (j *job) newGroup(spec *backend.BlockSpec) *group {
	g := &group{
		job: j, image: spec.Image, require: spec.Requirements(), quorum: spec.Quorum > 1 && !spec.WASIOnly(),
		reservedFor: map[box.ID][]*task{}, lenders: map[backend.Lender]int{}, archs: map[string]int{},
	}
	g.key = journal.ImageKey(g.image) + " " + g.require.String()
	if g.quorum {
		g.key += " quorum"
	}
	return g
}

// defaultPlugins returns the station's plugins that the job needs beside its own.
func (j *job) defaultPlugins() []string {
	spec, names := &j.record.Spec, slices.Clone(j.s.config.Defaults.Always)
	if j.plugin.Sizer == nil && slices.ContainsFunc(spec.Blocks, func(b backend.BlockSpec) bool { return b.AutoChunk }) {
		names = append(names, j.s.config.Defaults.Sizer)
	}
	hasQuorum := slices.ContainsFunc(spec.Blocks, func(b backend.BlockSpec) bool { return b.Quorum > 1 })
	if j.plugin.Verifier == nil && (hasQuorum || j.s.config.Lender != nil) {
		names = append(names, j.s.config.Defaults.Verifier)
	}
	return slices.DeleteFunc(names, func(name string) bool {
		_, named := spec.Plugins[name]
		return named || name == ""
	})
}

func (j *job) addPlugins(names []string) error {
	for _, name := range names {
		if err := j.addPlugin(name); err != nil {
			return &backend.SpecError{Problem: fmt.Sprintf("plugin %.80q: %v", name, err)}
		}
	}
	return nil
}

func (j *job) addPlugin(name string) error {
	factory, known := j.s.config.Plugins[name]
	if !known {
		return fmt.Errorf("there is no such plugin: choose from %v", slices.Sorted(maps.Keys(j.s.config.Plugins)))
	}
	p, err := factory(j, j.record.Spec.Plugins[name])
	if err != nil {
		return err
	}
	if p.Observer != nil {
		j.observers = append(j.observers, p.Observer)
	}
	if p.Selector != nil {
		j.selectors = append(j.selectors, p.Selector)
	}
	all := &j.plugin
	return cmp.Or(
		takeRole(&all.Planner, p.Planner, all.Planner != nil, p.Planner != nil, "when blocks start"),
		takeRole(&all.Allocator, p.Allocator, all.Allocator != nil, p.Allocator != nil, "who gets the next task"),
		takeRole(&all.Replicator, p.Replicator, all.Replicator != nil, p.Replicator != nil, "which tasks are replicated"),
		takeRole(&all.Sizer, p.Sizer, all.Sizer != nil, p.Sizer != nil, "how large tasks are"),
		takeRole(&all.Verifier, p.Verifier, all.Verifier != nil, p.Verifier != nil, "whether a result counts"),
	)
}

func takeRole[T any](role *T, candidate T, taken, wanted bool, decision string) error {
	if taken && wanted {
		return fmt.Errorf("another of the job's plugins already decides %s: choose one of them", decision)
	}
	if wanted {
		*role = candidate
	}
	return nil
}

func (b *block) consultPlugins() error {
	plugin, spec := b.job.plugin, b.spec
	if plugin.Planner != nil {
		if priority := plugin.Planner.Priority(b); !math.IsNaN(priority) {
			b.priority = min(max(priority, -math.MaxFloat64), math.MaxFloat64)
		}
	}
	b.adaptive = plugin.Sizer != nil && b.group != nil && !spec.TaskPerFile() && len(spec.Params) == 0 && plugin.Sizer.Adapts(b)
	var problem string
	switch {
	case spec.AutoChunk && plugin.Sizer == nil:
		problem = "automatic chunks need a plugin that sizes tasks: add one to the job"
	case spec.Quorum > 1 && plugin.Verifier == nil:
		problem = "a quorum needs a plugin that checks results: add one to the job"
	case !b.job.s.config.HasSandbox && (!spec.Pre.IsZero() || !spec.Post.IsZero()):
		problem = "this station has no sandbox for pre and post programs"
	default:
		return nil
	}
	return &backend.SpecError{Block: spec.Name, Problem: problem}
}
