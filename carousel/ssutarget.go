package carousel

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// AnyMaker is DVB's own OUI, which addresses every maker's receivers.
	AnyMaker = 0x00015A

	maxOUI     = 1<<24 - 1
	maxMakers  = 42 // that one data_broadcast_id descriptor holds
	maxTargets = 150
)

// SSUTarget is a kind of receiver that a carousel of the [SSU] profile has an update for.
type SSUTarget struct {
	// OUI is the maker's IEEE identifier.
	OUI uint32
	// Model and Hardware are the receiver's model and version, and Software is the update's version.
	// The maker defines them. 0 leaves one unsaid.
	Model, Hardware, Software uint16
	// Dir is the folder that holds the update. Without it, that is the top folder that is named after
	// the OUI in hexadecimal if there is one, and else the whole tree. Targets may share a folder.
	Dir string
}

// ParseSSUTarget reads OUI[,model=N][,hardware=N][,software=N][,dir=FOLDER].
func ParseSSUTarget(text string) (t SSUTarget, err error) {
	parts := strings.Split(text, ",")
	if t.OUI, err = parseOUI(strings.TrimSpace(parts[0])); err != nil {
		return t, err
	}
	numbers := map[string]*uint16{"model": &t.Model, "hardware": &t.Hardware, "software": &t.Software}
	for _, part := range parts[1:] {
		name, value, _ := strings.Cut(strings.TrimSpace(part), "=")
		if name == "dir" {
			t.Dir = strings.Trim(strings.TrimPrefix(value, "./"), "/")
			continue
		}
		number, err := parseNumber(value, 16)
		if numbers[name] == nil || err != nil {
			return t, fmt.Errorf("want model=N, hardware=N or software=N, from 0 to 65535, or dir=FOLDER, not %q", part)
		}
		*numbers[name] = uint16(number)
	}
	return t, nil
}

func parseNumber(text string, bits int) (uint64, error) {
	if digits, isHex := strings.CutPrefix(strings.ToLower(text), "0x"); isHex {
		return strconv.ParseUint(digits, 16, bits)
	}
	return strconv.ParseUint(text, 10, bits)
}

// parseOUI takes a number, or six hexadecimal digits as the IEEE prints them.
func parseOUI(text string) (uint32, error) {
	if isIEEE, _ := regexp.MatchString(`^[[:xdigit:]]{2}([-:]?[[:xdigit:]]{2}){2}$`, text); isIEEE {
		if text[0] != '0' && strings.Trim(text, "0123456789") == "" {
			return 0, fmt.Errorf("the OUI %s may be decimal or hexadecimal: write it in hexadecimal, after 0x", text)
		}
		text = "0x" + strings.NewReplacer("-", "", ":", "").Replace(text)
	}
	oui, err := parseNumber(text, 24)
	if err != nil {
		return 0, fmt.Errorf("want an OUI of three bytes, such as 0x00015A or 00-01-5A, not %q", text)
	}
	return uint32(oui), nil
}

// makers returns the OUIs, each once.
func (c Config) makers() (ouis []uint32) {
	for _, t := range c.Targets {
		if !slices.Contains(ouis, t.OUI) {
			ouis = append(ouis, t.OUI)
		}
	}
	return ouis
}

func (c Config) checkTargets() error {
	switch makers := c.makers(); {
	case c.Profile != SSU && len(makers) > 0:
		return errors.New("an OUI addresses a software update: choose the profile ssu")
	case c.Profile != SSU:
	case len(makers) == 0:
		return errors.New("a software update needs the OUI of its receivers' maker, or 0x00015A for any maker")
	case slices.Max(makers) > maxOUI:
		return fmt.Errorf("the OUI 0x%X has more than three bytes", slices.Max(makers))
	case len(makers) > 1 && slices.Contains(makers, AnyMaker):
		return errors.New("the OUI 0x00015A means any maker, and must stand alone")
	case len(makers) > maxMakers || len(c.Targets) > maxTargets:
		return fmt.Errorf("a carousel has at most %d updates, of %d makers: use several carousels", maxTargets, maxMakers)
	case c.Parity > 0 || c.Events || len(c.Applications) > 0:
		return errors.New("a software update has no parity, events or applications: leave them out")
	}
	return nil
}

// folderIn returns the folder of a target's update, which is empty for the root.
func (t SSUTarget) folderIn(files tree) string {
	if t.Dir != "" {
		return t.Dir
	}
	for _, child := range files[""].children {
		digits := strings.NewReplacer("0x", "", "-", "", ":", "").Replace(strings.ToLower(child.Path))
		if child.Dir && digits == fmt.Sprintf("%06x", t.OUI) {
			return child.Path
		}
	}
	return ""
}
