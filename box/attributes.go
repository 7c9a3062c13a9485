package box

import "time"

// The numbers that every box reports.
const (
	CPU       = "cpu"       // MHz
	Memory    = "mem"       // MiB
	Bandwidth = "bandwidth" // kbit/s on the direct channel
	Cores     = "cores"     // tasks that it runs at once
)

// The numbers that a box may report, and that host classes take into account.
const (
	MFLOPS    = "mflops"     // by the agent's benchmark, on one core
	UTCOffset = "utc-offset" // hours east of UTC
)

// ImageCache is the MiB of disk that a box has for images in pieces. An instance with such an
// image requires enough of it, so a box that cannot take pieces, and reports none, stays out.
const ImageCache = "image-cache"

// Attributes is what a box offers. Boxes with equal attributes share one value,
// so treat it as read-only.
type Attributes struct {
	Arch    string             `json:"arch"`               // as Go names it, such as arm64
	Native  bool               `json:"native,omitempty"`   // it runs native images too
	OwnRoot bool               `json:"own_root,omitempty"` // it gives each native task a root directory of its own
	Hours   Hours              `json:"hours,omitempty"`
	Numbers map[string]float64 `json:"numbers"` // CPU, Memory, Bandwidth, Cores and the owner's own
}

// Hours is when the owner lends the box: bit h stands for the hour from h:00
// UTC. Zero means always.
type Hours uint32

// Include reports whether the box is lent at t.
func (h Hours) Include(t time.Time) bool { return h == 0 || h>>t.UTC().Hour()&1 == 1 }

// Scale turns attributes into a strength: each named number is counted in whole
// units, and the counts are added up. The map gives the unit of each.
type Scale map[string]float64

// maxLevel keeps a sum of levels inside 32 bits whatever a box claims.
const maxLevel = 1 << 24

// Sum returns the strength of a box. Every box has strength 0 on an empty scale.
func (s Scale) Sum(a *Attributes) uint32 {
	var sum uint32
	for name, unit := range s {
		sum += Level(a.Numbers[name], unit)
	}
	return sum
}

// Level counts a value in whole units, rounding down, from 0 to 2²⁴.
func Level(value, unit float64) uint32 {
	if units := value / unit; units > 0 { // which 0/0 is not: processors differ on what that converts to
		return uint32(min(units, maxLevel))
	}
	return 0
}
