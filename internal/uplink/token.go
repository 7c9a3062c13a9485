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

// Token is a box's token. If it has a file, that is read again before each connection.
type Token struct{ Value, File string }

// reload reports whether the file holds another token. One that cannot be read changes
// nothing, and a pipe is not read twice.
func (t *Token) reload() (changed bool, err error) {
	if t.File == "" {
		return false, nil
	}
	if info, err := os.Stat(t.File); err != nil || !info.Mode().IsRegular() {
		return false, err
	}
	value, err := ReadToken(t.File)
	if err != nil || value == t.Value {
		return false, err
	}
	t.Value = value
	return true, nil
}

// refusal says what to do when the station turns the token down. NATS does not tell a box why.
func (t *Token) refusal() string {
	const causes = "station: it refuses this box. If that lasts, the enrolment token is wrong or has been replaced, its account may no longer lend boxes, " +
		"or the box is banned; the station's log says which. "
	if t.File == "" {
		return causes + "Start the box with a current token"
	}
	return causes + "Put a current token in " + t.File + ", and the box uses it without a restart"
}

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
