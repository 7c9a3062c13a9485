package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"

	"github.com/oddci/oddci/internal/textfile"
	"github.com/oddci/oddci/internal/yamltext"
)

// readConfig keeps the values of YAML and JSON as they were typed, for the flags to
// parse. YAML's own types would make 0100 into 64, and 1.10 into 1.1.
func readConfig(settings *viper.Viper, path string) error {
	text, err := textfile.ReadFile(path)
	if err != nil {
		return err
	}
	var values map[string]any // as viper takes them: strings, and lists of strings
	switch kind := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), ".")); kind {
	case "yaml", "yml":
		values, err = readYAML(text)
	case "json":
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		if err = decoder.Decode(&values); err != nil {
			err = fmt.Errorf("it is not a JSON object (%w): write one, without comments or a last comma", err)
		} else if decoder.More() {
			err = errors.New("more follows the first object: join them")
		}
	default:
		settings.SetConfigType(kind)
		return settings.ReadConfig(bytes.NewReader(text))
	}
	if err != nil {
		return err
	}
	return settings.MergeConfigMap(values)
}

func readYAML(text []byte) (map[string]any, error) {
	var nodes map[string]yaml.Node
	if err := yaml.Unmarshal(text, &nodes); err != nil {
		return nil, err
	}
	values := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(nodes)) {
		node := nodes[key]
		// An empty key leaves its flag alone, but here it is a # that YAML took for a comment.
		if yamltext.IsNull(&node) && !strings.EqualFold(key, "record-start") {
			continue
		}
		var list []string
		for _, item := range yamltext.Items(&node) {
			value, err := yamltext.Scalar(item)
			if err != nil {
				return nil, fmt.Errorf("line %d: %s: %w", item.Line, key, err)
			}
			list = append(list, value)
		}
		if _, taken := values[strings.ToLower(key)]; taken {
			return nil, fmt.Errorf("line %d: %s is set twice: remove one", node.Line, key)
		}
		values[strings.ToLower(key)] = list
	}
	return values, nil
}
