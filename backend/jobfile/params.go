package jobfile

import (
	"go.yaml.in/yaml/v3"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/internal/yamltext"
)

func asWritten(text string) string { return text }

// readParams takes names with a list of values, or with what the command line takes after NAME=.
// A list of NAME=… will do too.
func (f *File) readParams(node *yaml.Node, block *backend.BlockSpec) error {
	parse := func(prefix string) func(scalar) error {
		return func(m scalar) error {
			param, err := backend.ParseParam(prefix + m.text)
			block.Params = append(block.Params, param)
			return err
		}
	}
	if yamltext.Unalias(node).Kind != yaml.MappingNode {
		return f.each(parse(""))(node)
	}
	entries, err := f.entries(node, "parameters", asWritten)
	for i := 0; i < len(entries) && err == nil; i++ {
		name, value := entries[i].key.text, entries[i].value
		if yamltext.Unalias(value).Kind != yaml.SequenceNode {
			err = f.one(parse(name + "="))(value)
			continue
		}
		param := backend.Param{Name: name}
		err = f.each(func(m scalar) error { param.Values = append(param.Values, m.text); return nil })(value)
		block.Params = append(block.Params, param)
	}
	return err
}

// readEnv takes names with their values, or a list of NAME=VALUE.
func (f *File) readEnv(node *yaml.Node, block *backend.BlockSpec) error {
	add := func(prefix string) func(scalar) error {
		return func(m scalar) error { block.Env = append(block.Env, prefix+m.text); return nil }
	}
	if yamltext.Unalias(node).Kind != yaml.MappingNode {
		return f.each(add(""))(node)
	}
	entries, err := f.entries(node, "environment variables", asWritten)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = f.one(add(entries[i].key.text + "="))(entries[i].value)
	}
	return err
}

// readArgs also takes a placeholder without quotes, which YAML reads as a mapping of one empty key.
func (f *File) readArgs(node *yaml.Node, block *backend.BlockSpec) error {
	for _, item := range yamltext.Items(node) {
		if m := yamltext.Unalias(item); m.Kind == yaml.MappingNode && m.Style == yaml.FlowStyle && len(m.Content) == 2 && m.Content[0].Value != "" && yamltext.IsNull(m.Content[1]) {
			block.Args = append(block.Args, "{"+m.Content[0].Value+"}")
		} else if err := f.one(func(m scalar) error { block.Args = append(block.Args, m.text); return nil })(item); err != nil {
			return err
		}
	}
	return nil
}

// sweepItems counts a block's variables and listed values.
func sweepItems(block *backend.BlockSpec) int {
	items := len(block.Env)
	for _, param := range block.Params {
		items += 1 + len(param.Values)
	}
	return items
}
