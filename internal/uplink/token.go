package uplink

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/oddci/oddci/internal/textfile"
)

const maxTokenFile = 4096

// ReadToken reads a file that holds one token, however an editor saved it.
func ReadToken(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(textfile.NewReader(file), maxTokenFile+1))
	if err != nil {
		return "", err
	}
	words := strings.FieldsFunc(string(text), func(r rune) bool { return unicode.IsSpace(r) || r == '"' || r == '\'' })
	if len(text) > maxTokenFile || len(words) != 1 || strings.ContainsFunc(words[0], func(r rune) bool { return r < '!' || r > '~' }) {
		return "", fmt.Errorf("%s should hold one token and nothing else: copy the file from the station", path)
	}
	return words[0], nil
}
