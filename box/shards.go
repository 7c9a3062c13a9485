package box

import (
	"fmt"
	"strconv"
	"strings"
)

// ShardCount is how many shards an audience has.
const ShardCount = 256

// Shard returns the shard of a box, which decides its cell.
func (id ID) Shard() int { return int(id[0]) }

// Shards is a range of shards, from First up to but without End. The zero value has none.
type Shards struct{ First, End int }

// AllShards is the whole audience.
var AllShards = Shards{0, ShardCount}

// Len returns how many shards the range has.
func (s Shards) Len() int { return s.End - s.First }

// Has reports whether the range has a shard.
func (s Shards) Has(shard int) bool { return s.First <= shard && shard < s.End }

// String returns the first and the last shard, such as 0-127, or none.
func (s Shards) String() string {
	if s.Len() == 0 {
		return "none"
	}
	return fmt.Sprintf("%d-%d", s.First, s.End-1)
}

// MarshalText implements [encoding.TextMarshaler].
func (s Shards) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads what [Shards.String] writes, or a single shard. A range with a letter in
// it is hexadecimal, as shards are in ids and subjects.
func (s *Shards) UnmarshalText(text []byte) error {
	lower := strings.ToLower(strings.Join(strings.Fields(string(text)), ""))
	if lower == "none" {
		*s = Shards{}
		return nil
	}
	base := 10
	if strings.ContainsAny(lower, "abcdefx") {
		base = 16
	}
	from, to, isRange := strings.Cut(lower, "-")
	if !isRange {
		to = from
	}
	first, errFirst := strconv.ParseUint(strings.TrimPrefix(from, "0x"), base, 8)
	last, errLast := strconv.ParseUint(strings.TrimPrefix(to, "0x"), base, 8)
	if errFirst != nil || errLast != nil || last < first {
		return fmt.Errorf("%.40q is no range of shards: give the first and the last from 0 to 255, such as 0-127", text)
	}
	*s = Shards{int(first), int(last) + 1}
	return nil
}
