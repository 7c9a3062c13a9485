package playout

import (
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/oddci/oddci/carousel"
)

// MaxEventID is the highest id of a stream event.
const MaxEventID = 0x3FFF

// A # that stands alone begins a comment. One in a word, as in #1 or #ff0000, is data.
var comment = regexp.MustCompile(`\s#+(\s|$)`)

// ParseEventObject reads PATH:NAME=ID,... as a StreamEvent object.
func ParseEventObject(text string) (carousel.File, error) {
	name, list, found := strings.Cut(text, ":")
	object := carousel.File{Path: path.Clean("/" + strings.TrimSpace(name))[1:]}
	if !found || object.Path == "" {
		return object, errors.New("want PATH:NAME=ID,... such as events:goal=1,foul=2")
	}
	for entry := range strings.SplitSeq(list, ",") {
		name, number, _ := strings.Cut(entry, "=")
		name = strings.TrimSpace(name)
		id, err := ParseNumber(number, 1, MaxEventID)
		if err != nil {
			return object, fmt.Errorf("the id in %q: %w", entry, err)
		}
		if name == "" || strings.ContainsFunc(name, unicode.IsSpace) {
			return object, fmt.Errorf("the name in %q must be one word", entry)
		}
		object.Events = append(object.Events, carousel.EventName{Name: name, ID: uint16(id)})
	}
	return object, nil
}

// ParseNumber reads a decimal number, or a hexadecimal one after 0x. A leading zero does not mean octal.
func ParseNumber(text string, least, most uint64) (uint64, error) {
	digits, base := strings.ToLower(strings.TrimSpace(text)), 10
	if rest, isHex := strings.CutPrefix(digits, "0x"); isHex {
		digits, base = rest, 16
	}
	number, err := strconv.ParseUint(digits, base, 64)
	if err != nil || number < least || number > most {
		return 0, fmt.Errorf("want a number from %d to %d (0x%X)", least, most, most)
	}
	return number, nil
}

type event struct {
	at   time.Duration
	id   uint16
	data []byte
}

// eventNames maps the names in the StreamEvent objects to their ids.
type eventNames map[string]uint16

func namesOf(objects []carousel.File) (eventNames, error) {
	names := eventNames{}
	for _, object := range objects {
		for _, e := range object.Events {
			if id, known := names[e.Name]; known && id != e.ID {
				return nil, fmt.Errorf("event %q has the ids %d and %d: give it one", e.Name, id, e.ID)
			}
			names[e.Name] = e.ID
		}
	}
	return names, nil
}

// parse reads a line: TIME|now NAME [text:...|hex:...] [# comment]
func (names eventNames) parse(line string) (e event, err error) {
	if at := comment.FindStringIndex(line); at != nil {
		line = line[:at[0]]
	}
	when, rest := cutWord(line)
	name, payload := cutWord(rest)
	if name == "" {
		return e, errors.New("want TIME NAME DATA with spaces between, such as: 2.5s goal text:1-0")
	}
	if e.at, err = parseTime(when); err != nil {
		return e, err
	}
	if e.id, err = names.resolve(name); err != nil {
		return e, err
	}
	e.data, err = parsePayload(payload)
	if len(e.data) > carousel.MaxEventData {
		err = fmt.Errorf("the data has %d bytes and an event takes %d: shorten it", len(e.data), carousel.MaxEventData)
	}
	return e, err
}

func cutWord(text string) (word, rest string) {
	text = strings.TrimLeftFunc(text, unicode.IsSpace)
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return text[:end], strings.TrimSpace(text[end:])
	}
	return text, ""
}

func parseTime(text string) (time.Duration, error) {
	lower := strings.ToLower(text)
	if lower == "now" {
		return 0, nil
	}
	if _, err := strconv.ParseFloat(lower, 64); err == nil {
		lower += "s"
	}
	at, err := time.ParseDuration(lower)
	if err != nil || at < 0 {
		return 0, fmt.Errorf("%q is not a time: want now, or a duration such as 2.5s or 1m30s", text)
	}
	return at, nil
}

func (names eventNames) resolve(name string) (uint16, error) {
	if id, known := names[name]; known {
		return id, nil
	}
	if id, err := ParseNumber(name, 1, MaxEventID); err == nil {
		return uint16(id), nil
	}
	if len(names) == 0 {
		return 0, fmt.Errorf("no event is called %q: declare it with --event-object, or give its id", name)
	}
	return 0, fmt.Errorf("no event is called %q: --event-object declares %s", name, strings.Join(slices.Sorted(maps.Keys(names)), ", "))
}

func parsePayload(text string) ([]byte, error) {
	switch kind, value, found := strings.Cut(text, ":"); {
	case text == "":
		return nil, nil
	case found && strings.EqualFold(kind, "text"):
		return []byte(value), nil
	case found && strings.EqualFold(kind, "hex"):
		data, err := hex.DecodeString(strings.TrimPrefix(strings.ToLower(strings.Join(strings.Fields(value), "")), "0x"))
		if err != nil {
			return nil, fmt.Errorf("%q is not pairs of hex digits", value)
		}
		return data, nil
	}
	return nil, fmt.Errorf("want text: or hex: ahead of the data %q", text)
}
