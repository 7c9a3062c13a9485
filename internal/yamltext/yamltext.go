// Package yamltext reads YAML values as they were typed, without YAML's own types,
// so that 007 and 1.10 stay what they are.
package yamltext

import (
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Unalias returns the node that an alias stands for, and any other as it is.
func Unalias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// IsNull reports whether a value is missing.
func IsNull(node *yaml.Node) bool { return node.IsZero() || Unalias(node).Tag == "!!null" }

// Items returns the members of a list. A single value is a list of one.
func Items(node *yaml.Node) []*yaml.Node {
	if list := Unalias(node); list.Kind == yaml.SequenceNode {
		return list.Content
	}
	return []*yaml.Node{node}
}

// Scalar returns a single value. To YAML a bare {} is a mapping and a bare > or | is an
// empty text, but whoever typed them meant those characters.
func Scalar(node *yaml.Node) (string, error) {
	switch value := Unalias(node); {
	case value.Kind == yaml.MappingNode && len(value.Content) == 0:
		return "{}", nil
	case value.Kind != yaml.ScalarNode:
		return "", errors.New("want one value here: put it in quotes if it holds : [ or {")
	case strings.HasPrefix(value.Tag, "!") && !strings.HasPrefix(value.Tag, "!!"):
		return "", errors.New("YAML takes a value that starts with ! for a tag: put it in quotes")
	case strings.TrimSpace(value.Value) != "":
		return value.Value, nil
	case value.Style&yaml.FoldedStyle != 0:
		return ">", nil
	case value.Style&yaml.LiteralStyle != 0:
		return "|", nil
	case value.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) == 0:
		return "", errors.New("the value is missing: if it starts with # & or !, put it in quotes")
	default:
		return value.Value, nil
	}
}
