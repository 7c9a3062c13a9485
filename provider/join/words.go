package join

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/oddci/oddci/internal/textfile"
	"github.com/oddci/oddci/internal/yamltext"
)

// Words are what a television says to its viewer, by their keys. Any that is missing is in English.
type Words map[string]string

var english = Words{
	"title": "Lend this television's spare time",
	"question": "While you watch this channel, your television can compute small tasks for the broadcaster. That uses some power and your " +
		"internet connection. It stores a random number here, by which the broadcaster learns when this set is tuned in, and from which address.",
	"change":  "Change your answer at any time",
	"agree":   "Yes, take part",
	"decline": "No, thank you",
	"about": "While you watch this channel, your television computes small tasks for the broadcaster. " +
		"If you stop, it also deletes the random number by which the broadcaster knows it.",
	"tasks":    "Tasks done:",
	"withdraw": "Stop taking part",
	"close":    "Close",
}

// maxCharacters keeps the panel on the screen.
func maxCharacters(key string) int {
	if key == "question" || key == "about" {
		return 700
	}
	return 60
}

func (w Words) complete() Words {
	all := maps.Clone(english)
	maps.Copy(all, w)
	return all
}

// ReadWords reads a YAML file with a line such as "agree: Ja" for each text that is to change.
func ReadWords(path string) (Words, error) {
	text, err := textfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, fmt.Errorf("%s: %w: put a text in quotes if it holds a colon", path, err)
	}
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		return nil, fmt.Errorf("%s has no texts: write lines such as 'agree: Yes'", path)
	}
	words := Words{}
	for pair := range slices.Chunk(document.Content[0].Content, 2) {
		if err := words.add(strings.ToLower(pair[0].Value), pair[1]); err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", path, pair[0].Line, err)
		}
	}
	return words, nil
}

func (w Words) add(key string, value *yaml.Node) error {
	text, err := yamltext.Scalar(value)
	text = strings.TrimSpace(text)
	switch length := utf8.RuneCountInString(text); {
	case english[key] == "":
		return fmt.Errorf("%q is not one of %s", key, strings.Join(slices.Sorted(maps.Keys(english)), ", "))
	case w[key] != "":
		return fmt.Errorf("%s is given twice", key)
	case err != nil:
		return fmt.Errorf("%s: %w", key, err)
	case length == 0 || length > maxCharacters(key):
		return fmt.Errorf("%s has %d characters: give 1 to %d", key, length, maxCharacters(key))
	}
	w[key] = text
	return nil
}
