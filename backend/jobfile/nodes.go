package jobfile

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/unicode/norm"
)

type entry struct {
	key   mention
	value *yaml.Node
}

// A reader takes a key's value into the job.
type reader func(value *yaml.Node) error

func unalias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.IsZero() || unalias(node).Tag == "!!null" }

// asName makes names equal that differ only in how an editor wrote an accent.
func asName(text string) string { return norm.NFC.String(text) }

// asKey also overlooks letter case, and _ for -.
func asKey(text string) string { return strings.ReplaceAll(strings.ToLower(text), "_", "-") }

// entries returns a mapping's own entries and then those that it merges with <<.
func (f *File) entries(node *yaml.Node, what string, spell func(string) string) ([]entry, error) {
	var all []entry
	taken, visited := map[string]bool{}, map[*yaml.Node]bool{}
	for queue := []*yaml.Node{node}; len(queue) > 0; queue = queue[1:] {
		mapping := unalias(queue[0])
		if visited[mapping] || isNull(mapping) {
			continue
		}
		if mapping.Kind != yaml.MappingNode {
			return nil, f.errorf(queue[0].Line, "want %s here, each as NAME: VALUE on a line of its own", what)
		}
		visited[mapping] = true
		lines := map[string]int{}
		for pair := range slices.Chunk(mapping.Content, 2) {
			key := mention{spell(unalias(pair[0]).Value), pair[0].Line}
			switch {
			case pair[0].Tag == "!!merge":
				queue = append(queue, items(pair[1])...)
				continue
			case lines[key.text] > 0:
				return nil, f.errorf(key.line, "duplicate name: %.80q is already on line %d; rename or remove one", key.text, lines[key.text])
			case !taken[key.text]:
				all = append(all, entry{key, pair[1]})
			}
			taken[key.text], lines[key.text] = true, key.line
		}
	}
	return all, nil
}

// readKeys hands each value of a mapping to the reader of its key.
func (f *File) readKeys(node *yaml.Node, owner string, readers map[string]reader) error {
	entries, err := f.entries(node, "the keys of "+owner, asKey)
	if err != nil {
		return err
	}
	for _, e := range entries {
		read, known := readers[e.key.text]
		switch {
		case !known:
			return f.errorf(e.key.line, "unknown key %.80q: %s takes %s", e.key.text, owner, strings.Join(slices.Sorted(maps.Keys(readers)), ", "))
		case isNull(e.value):
			return f.errorf(e.key.line, "%s has no value: give one, or remove the key", e.key.text)
		}
		if err := read(e.value); err != nil {
			return err
		}
	}
	return nil
}

// items returns the members of a list. A single value is a list of one.
func items(node *yaml.Node) []*yaml.Node {
	if list := unalias(node); list.Kind == yaml.SequenceNode {
		return list.Content
	}
	return []*yaml.Node{node}
}

// text returns a value as it was typed, so 007 and 1.10 stay what they are.
func (f *File) text(node *yaml.Node) (mention, error) {
	switch value := unalias(node); {
	case value.Kind == yaml.MappingNode && len(value.Content) == 0:
		return mention{"{}", node.Line}, nil // the argument, which YAML takes for a mapping
	case value.Kind != yaml.ScalarNode:
		return mention{}, f.errorf(node.Line, "want one value here: put it in quotes if it holds : [ or {")
	default:
		return mention{value.Value, node.Line}, nil
	}
}

// one makes the reader of a single value.
func (f *File) one(set func(mention) error) reader {
	return func(node *yaml.Node) error {
		value, err := f.text(node)
		if err != nil {
			return err
		}
		if err := set(value); err != nil {
			return &Error{f.path, value.line, err}
		}
		return nil
	}
}

// each makes the reader of a list.
func (f *File) each(add func(mention) error) reader {
	return func(node *yaml.Node) error {
		for _, item := range items(node) {
			if err := f.one(add)(item); err != nil {
				return err
			}
		}
		return nil
	}
}
