package carousel

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/oddci/oddci/internal/field"
	"github.com/oddci/oddci/tsmux"
)

// Application is an entry of the AIT.
type Application struct {
	// OrgID defaults to 1, which suits a laboratory: on air, use a registered one.
	OrgID uint32
	// ID defaults to the application's place in the list, from 1.
	ID uint16
	// Name defaults to Entry, and Language, an ISO 639-2 code, to "eng".
	Name, Language string
	// Control defaults to AUTOSTART.
	Control tsmux.Control
	// Entry is the first page, document or class. It defaults to [Profile.DefaultEntry].
	Entry string
	// URL, if set, is the address that Entry is relative to, in place of the carousel.
	URL string
}

const (
	transportLabel      = 1
	maxApplicationText  = 240
	maxApplicationID    = 0x7FFF
	serviceBoundVisible = 0xFF
)

func (c Config) ait(applications []Application) (tsmux.AIT, error) {
	table := tsmux.AIT{Type: c.Profile.ApplicationType()}
	for i, app := range applications {
		app.OrgID, app.ID = cmp.Or(app.OrgID, 1), cmp.Or(app.ID, uint16(i+1))
		app.Entry = strings.TrimLeft(cmp.Or(app.Entry, c.Profile.DefaultEntry()), "/")
		app.Name, app.Language = cmp.Or(app.Name, app.Entry), cmp.Or(app.Language, "eng")
		if err := app.validate(); err != nil {
			return tsmux.AIT{}, err
		}
		table.Applications = append(table.Applications, tsmux.Application{
			OrgID: app.OrgID, ID: app.ID, Control: cmp.Or(app.Control, tsmux.ControlAutostart),
			Descriptors: c.describe(app),
		})
	}
	return table, nil
}

func (a Application) validate() error {
	switch {
	case a.Entry == "":
		return errors.New("the application has no entry: name the file or class that it starts with")
	case a.ID > maxApplicationID:
		return fmt.Errorf("application id 0x%X is out of range: give 1 to 0x%X", a.ID, maxApplicationID)
	case len(a.Language) != 3:
		return fmt.Errorf("language %q is not a three-letter code such as eng", a.Language)
	}
	for _, text := range []string{a.Entry, a.Name, a.URL} {
		if len(text) > maxApplicationText {
			return fmt.Errorf("%q has %d bytes and the AIT takes %d: shorten it", text, len(text), maxApplicationText)
		}
	}
	return nil
}

func (c Config) describe(app Application) tsmux.Descriptors {
	const priority = 1
	version := c.Profile.platform().version
	transport := field.Writer{}.U16(1).U8(transportLabel, 0x7F, c.ComponentTag)
	if app.URL != "" {
		transport = field.Writer{}.U16(3).U8(transportLabel).Bytes8([]byte(app.URL)).U8(0)
	}
	list := tsmux.Descriptors{
		{Tag: tsmux.TagApplication, Data: field.Writer{}.Bytes8(version[:]).U8(serviceBoundVisible, priority, transportLabel)},
		{Tag: tsmux.TagApplicationName, Data: field.Writer(app.Language).Bytes8(tsmux.EncodeText(app.Name))},
		{Tag: tsmux.TagTransportProtocol, Data: transport},
	}
	location := func(base, entry string) []byte {
		return field.Writer{}.Bytes8([]byte(base)).Bytes8(nil).U8([]byte(entry)...)
	}
	switch c.Profile.ApplicationType() {
	case tsmux.AppTypeDVBJ:
		class := strings.ReplaceAll(strings.TrimSuffix(app.Entry, ".class"), "/", ".")
		return append(list, tsmux.Descriptor{Tag: tsmux.TagDVBJApplication},
			tsmux.Descriptor{Tag: tsmux.TagDVBJLocation, Data: location("/", class)})
	case tsmux.AppTypeGingaNCL:
		return append(list, tsmux.Descriptor{Tag: tsmux.TagNCLApplication},
			tsmux.Descriptor{Tag: tsmux.TagNCLLocation, Data: location(path.Dir("/"+app.Entry), path.Base(app.Entry))})
	default:
		return append(list, tsmux.Descriptor{Tag: tsmux.TagSimpleLocation, Data: []byte(app.Entry)})
	}
}
