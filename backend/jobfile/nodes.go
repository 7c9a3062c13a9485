package jobfile

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/unicode/norm"

	"github.com/oddci/oddci/internal/yamltext"
)

type entry struct {
	key   scalar
	value *yaml.Node
}

// A reader takes a key's value into the job.
type reader func(value *yaml.Node) error

// asName makes names equal that differ only in how an editor wrote an accent.
func asName(text string) string { return norm.NFC.String(text) }

// asKey also overlooks letter case, and _ for -.
func asKey(text string) string { return strings.ReplaceAll(strings.ToLower(text), "_", "-") }

// entries returns a mapping's own entries and then those that it merges with <<.
func (f *File) entries(node *yaml.Node, what string, spell func(string) string) ([]entry, error) {
	var all []entry
	taken, visited := map[string]bool{}, map[*yaml.Node]bool{}
	for queue := []*yaml.Node{node}; len(queue) > 0; queue = queue[1:] {
		mapping := yamltext.Unalias(queue[0])
		if visited[mapping] || yamltext.IsNull(mapping) {
			continue
		}
		if mapping.Kind != yaml.MappingNode {
			return nil, f.errorf(queue[0].Line, "want %s here, each as NAME: VALUE on a line of its own", what)
		}
		visited[mapping] = true
		lines := map[string]int{}
		for pair := range slices.Chunk(mapping.Content, 2) {
			key := scalar{spell(yamltext.Unalias(pair[0]).Value), pair[0].Line}
			switch {
			case pair[0].Tag == "!!merge":
				queue = append(queue, yamltext.Items(pair[1])...)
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
		case yamltext.IsNull(e.value):
			return f.errorf(e.key.line, "%s has no value: give one, in quotes if it starts with #, or remove the key", e.key.text)
		}
		if err := read(e.value); err != nil {
			return err
		}
	}
	return nil
}

// one makes the reader of a single value.
func (f *File) one(set func(scalar) error) reader {
	return func(node *yaml.Node) error {
		value, err := yamltext.Scalar(node)
		if err == nil {
			err = set(scalar{value, node.Line})
		}
		if err != nil {
			return &Error{f.path, node.Line, err}
		}
		return nil
	}
}

// each makes the reader of a list.
func (f *File) each(add func(scalar) error) reader {
	return func(node *yaml.Node) error {
		for _, item := range yamltext.Items(node) {
			if err := f.one(add)(item); err != nil {
				return err
			}
		}
		return nil
	}
}
