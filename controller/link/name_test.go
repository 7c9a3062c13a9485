package link

import (
	"strings"
	"testing"

	"github.com/oddci/oddci/box"
)

// A name goes into subjects and permissions, so it must hold no separator or wildcard.
func FuzzToken(f *testing.F) {
	f.Add(NewName(box.AllShards).Token([]byte("secret")))
	f.Add("cell1.*.x")
	f.Fuzz(func(t *testing.T, token string) {
		name, shards, err := ParseToken(token)
		if err == nil && (strings.ContainsAny(string(name), ".*> \n") || shards.Len() < 1 || shards.End > box.ShardCount) {
			t.Errorf("%q is taken for %q, with the shards %v", token, name, shards)
		}
	})
}
