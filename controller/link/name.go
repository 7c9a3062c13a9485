// Package link carries what the centre and its other cells say to each other, over the leaf
// connections between their NATS servers. The [Hub] is the centre's end, and a [Spoke] a cell's.
// Any message may be lost: directives, reports and bans are whole states, and the task protocol
// repeats itself.
//
// It is not a stable API, and may change in any release.
package link

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"regexp"
	"strings"

	"github.com/oddci/oddci/box"
)

// Name is a cell's shards and a random word, which is new with each token: 0-127_K3XW7Q2M.
type Name string

// NewName returns a name that no cell has had.
func NewName(shards box.Shards) Name { return Name(shards.String() + "_" + rand.Text()[:8]) }

// Shards returns those of a name, or none if it is malformed.
func (n Name) Shards() (shards box.Shards) {
	text, _, _ := strings.Cut(string(n), "_")
	_ = shards.UnmarshalText([]byte(text)) // it leaves none
	return shards
}

// Direction is which way a message goes.
type Direction string

// The directions.
const (
	Up   Direction = "up" // to the centre
	Down Direction = "down"
)

// subject returns oddci.cell.<name>.<direction>.<topic>.
func (n Name) subject(direction Direction, topic topic) string {
	return "oddci.cell." + string(n) + "." + string(direction) + "." + string(topic)
}

// Subjects matches all of a cell's subjects in one direction.
func (n Name) Subjects(direction Direction) string { return n.subject(direction, "*") }

// Token returns cell1.<name>.<secret>.
func (n Name) Token(secret []byte) string {
	return "cell1." + string(n) + "." + base64.RawURLEncoding.EncodeToString(secret)
}

var tokenForm = regexp.MustCompile(`^cell1\.([0-9]+-[0-9]+_[A-Z2-7]+)\.[\w-]+$`)

// ParseToken returns which cell a token claims to be.
func ParseToken(token string) (Name, box.Shards, error) {
	if match := tokenForm.FindStringSubmatch(token); match != nil && Name(match[1]).Shards().Len() > 0 {
		return Name(match[1]), Name(match[1]).Shards(), nil
	}
	return "", box.Shards{}, errors.New("it is no cell's token")
}
