package carousel

import (
	"fmt"
	"slices"
	"strings"

	"github.com/oddci/oddci/tsmux"
)

// Profile is the platform whose signalling a carousel uses.
type Profile uint8

// The profiles.
const (
	Generic Profile = iota
	HbbTV
	MHP
	Ginga
	// SSU is DVB's system software update: a data carousel for [Config.Targets].
	SSU
)

// PrivateApplicationType is the generic profile's AIT type. No platform has
// registered it, so television sets ignore such applications.
const PrivateApplicationType = 0x7F00

type platform struct {
	name            string
	applicationType uint16
	broadcastID     uint16 // data_broadcast_id; Ginga has none
	version         [5]byte
	entry           string
}

var platforms = [...]platform{
	Generic: {"generic", PrivateApplicationType, 0x0007, [5]byte{0, 0, 1, 0, 0}, ""},
	HbbTV:   {"hbbtv", tsmux.AppTypeHbbTV, 0x0123, [5]byte{0, 0, 1, 1, 1}, "index.html"},
	MHP:     {"mhp", tsmux.AppTypeDVBJ, 0x00F0, [5]byte{0, 1, 1, 0, 2}, ""},
	Ginga:   {"ginga", tsmux.AppTypeGingaNCL, 0, [5]byte{0, 1, 1, 0, 0}, "main.ncl"},
	SSU:     {name: "ssu", broadcastID: ssuBroadcastID},
}

func (p Profile) platform() platform {
	if int(p) >= len(platforms) {
		return platform{name: fmt.Sprintf("profile %d", p)}
	}
	return platforms[p]
}

func (p Profile) String() string { return p.platform().name }

// DefaultEntry returns the file with which the platform's applications usually start, if any.
func (p Profile) DefaultEntry() string { return p.platform().entry }

// ApplicationType returns the type of the platform's AIT.
func (p Profile) ApplicationType() uint16 { return p.platform().applicationType }

// ISO/IEC 8859-15 is Latin-1, except that it has the first characters in place of the second.
var latin9, replacedLatin1 = []rune("€ŠšŽžŒœŸ"), []rune("¤¦¨´¸¼½¾")

// EncodeText returns a name as the platform's tables hold it. ISDB-Tb has ISO/IEC 8859-15 alone,
// and shows the byte with which DVB selects a character set as garbage.
func (p Profile) EncodeText(text string) (encoded []byte, err error) {
	if p != Ginga {
		return tsmux.EncodeText(text), nil
	}
	for _, r := range text {
		if at := slices.Index(latin9, r); at >= 0 {
			r = replacedLatin1[at]
		} else if r < ' ' || r > '~' && r < 0xA0 || r > 0xFF || slices.Contains(replacedLatin1, r) {
			return nil, fmt.Errorf("%q has the character %q, which Ginga's ISO 8859-15 lacks: replace it", text, r)
		}
		encoded = append(encoded, byte(r))
	}
	return encoded, nil
}

// ParseProfile reads a profile's name, in any case.
func ParseProfile(name string) (Profile, error) {
	for profile, platform := range platforms {
		if strings.EqualFold(strings.TrimSpace(name), platform.name) {
			return Profile(profile), nil
		}
	}
	return 0, fmt.Errorf("want generic, hbbtv, mhp, ginga or ssu, not %q", name)
}
