package jobfile

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/units"
	"github.com/oddci/oddci/internal/yamltext"
)

func (f *File) readJob(root *yaml.Node) error {
	return f.readKeys(root, "a job", map[string]reader{
		"name":      f.one(func(m scalar) error { f.Spec.Name = asName(m.text); return nil }),
		"size":      f.one(count(&f.Spec.Size, 1)),
		"task-seed": f.one(f.readSeed),
		"reuse":     f.one(truth(&f.Spec.Reuse)),
		"blocks":    f.readBlocks,
		"plugins":   f.readPlugins,
	})
}

func (f *File) readSeed(m scalar) error {
	seed, err := strconv.ParseUint(m.text, 10, 64)
	if err != nil || seed > backend.MaxSeed {
		return fmt.Errorf("%.80q is not a seed: want a whole number from 0 to %d", m.text, uint64(backend.MaxSeed))
	}
	f.Spec.Seed = &seed
	return nil
}

func truth(value *bool) func(scalar) error {
	return func(m scalar) error {
		switch strings.ToLower(m.text) {
		case "true", "yes", "on":
			*value = true
		case "false", "no", "off":
		default:
			return fmt.Errorf("%.80q is neither true nor false", m.text)
		}
		return nil
	}
}

func (f *File) readBlocks(node *yaml.Node) error {
	blocks, err := f.entries(node, "the job's blocks", asName)
	if err != nil {
		return err
	}
	if len(blocks) > backend.MaxBlocks {
		return f.errorf(blocks[backend.MaxBlocks].key.line, "a job has at most %d blocks: split it", backend.MaxBlocks)
	}
	values := 0
	for _, e := range blocks {
		block, source := backend.BlockSpec{Name: e.key.text, Retries: backend.DefaultRetries}, sources{line: e.key.line}
		if err := f.readKeys(e.value, "a block", f.blockKeys(&block, &source)); err != nil {
			return err
		}
		// Aliases must not make a small file a huge job.
		values += len(block.After) + len(block.Args) + len(block.Pre.Args) + len(block.Post.Args) + len(source.image) + len(source.with) + len(source.roots) + len(source.inputs) + len(block.Inputs) + sweepItems(&block)
		if values > maxFileBytes/2 {
			return f.errorf(e.key.line, "the job's lists have over %d items in all: split it", maxFileBytes/2)
		}
		f.Spec.Blocks, f.sources = append(f.Spec.Blocks, block), append(f.sources, source)
	}
	return nil
}

func (f *File) blockKeys(block *backend.BlockSpec, source *sources) map[string]reader {
	return map[string]reader{
		"after": f.each(func(m scalar) error {
			m.text = asName(m.text)
			block.After, source.after = append(block.After, m.text), append(source.after, m)
			return nil
		}),
		"input": f.each(paths(&source.inputs)),
		"range": f.each(func(m scalar) error {
			numbers, err := backend.ParseRange(m.text)
			block.SetInputs(append(block.OwnInputs(), backend.Input{Range: &numbers})...)
			return err
		}),
		"format":       f.one(func(m scalar) error { block.Format = backend.Format(strings.ToLower(m.text)); return nil }),
		"record-start": f.one(func(m scalar) error { block.RecordStart = m.text; return nil }),
		"tasks":        f.one(count(&block.Tasks, 1)),
		"chunk": f.one(func(m scalar) error {
			block.AutoChunk = strings.EqualFold(m.text, "auto")
			if block.AutoChunk {
				return nil
			}
			return count(&block.Chunk, 1)(m)
		}),
		"pre":    f.each(step(&source.pre, &block.Pre)),
		"post":   f.each(step(&source.post, &block.Post)),
		"image":  f.each(paths(&source.image)),
		"with":   f.each(paths(&source.with)),
		"root":   f.each(paths(&source.roots)),
		"data":   f.one(path(&source.data)),
		"hidden": f.one(truth(&source.hidden)),
		"tag":    f.one(truth(&block.Tag)),
		"param":  func(node *yaml.Node) error { return f.readParams(node, block) },
		"env":    func(node *yaml.Node) error { return f.readEnv(node, block) },
		"args": func(node *yaml.Node) error {
			if value := yamltext.Unalias(node); value.Kind == yaml.ScalarNode && strings.ContainsAny(value.Value, " ,") {
				return f.errorf(node.Line, "%.80q may be one argument or several: write a list, such as [-n, 5]", value.Value)
			}
			return f.readArgs(node, block)
		},
		"require": f.each(func(m scalar) error {
			conditions, err := box.ParseRequirements(m.text)
			block.Require = append(block.Require, conditions...)
			return err
		}),
		"retries": f.one(count(&block.Retries, 0)),
		"quorum":  f.one(count(&block.Quorum, 1)),
		"timeout": f.one(func(m scalar) (err error) {
			block.Limits.Time, err = time.ParseDuration(strings.ReplaceAll(m.text, " ", ""))
			if err != nil || block.Limits.Time < 0 {
				return fmt.Errorf("%.80q is not a duration: want a number with its unit, such as 90s or 5m", m.text)
			}
			return nil
		}),
		"memory": f.one(func(m scalar) error { return (*units.Capacity)(&block.Limits.Memory).Set(m.text) }),
	}
}

// readPlugins takes a list of names, or names with their settings.
func (f *File) readPlugins(node *yaml.Node) error {
	add := func(name scalar, settings backend.Settings) {
		f.Spec.Plugins[name.text], f.pluginLines[name.text] = settings, name.line
	}
	if yamltext.Unalias(node).Kind != yaml.MappingNode {
		return f.each(func(m scalar) error { add(scalar{asKey(m.text), m.line}, nil); return nil })(node)
	}
	plugins, err := f.entries(node, "plugins", asKey)
	for _, plugin := range plugins {
		entries, err := f.entries(plugin.value, "the plugin's settings", strings.ToLower)
		if err != nil {
			return err
		}
		settings := backend.Settings{}
		for _, e := range entries {
			if err := f.one(func(m scalar) error { settings[e.key.text] = m.text; return nil })(e.value); err != nil {
				return err
			}
		}
		add(plugin.key, settings)
	}
	return err
}

func count[N int | int64](number *N, least units.Count) func(scalar) error {
	return func(m scalar) error {
		var value units.Count
		if err := value.Set(m.text); err != nil {
			return fmt.Errorf("%.80q: %w", m.text, err)
		}
		if value < least || value > math.MaxInt32 {
			return fmt.Errorf("%d is out of range: give from %d to %d", value, least, math.MaxInt32)
		}
		*number = N(value)
		return nil
	}
}

func path(place *scalar) func(scalar) error {
	return func(m scalar) error {
		*place = m
		if m.text == "" {
			return errors.New("the path is empty: name a file or a directory")
		}
		return nil
	}
}

func paths(list *[]scalar) func(scalar) error {
	return func(m scalar) error {
		*list = append(*list, m)
		return path(&m)(m)
	}
}

// step reads a program, and then its arguments.
func step(program *scalar, spec *backend.Step) func(scalar) error {
	return func(m scalar) error {
		if program.line == 0 {
			return path(program)(m)
		}
		spec.Args = append(spec.Args, m.text)
		return nil
	}
}
