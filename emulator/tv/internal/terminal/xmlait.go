package terminal

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/oddci/oddci/tsmux"
)

// ReadXMLAIT returns the application of an XML AIT (TS 102 809, 5.4), which for HbbTV holds one.
func ReadXMLAIT(data []byte) (Application, error) {
	var table struct {
		Applications []struct {
			Name     string `xml:"appName"`
			Org      uint32 `xml:"applicationIdentifier>orgId"`
			App      uint16 `xml:"applicationIdentifier>appId"`
			Base     string `xml:"applicationTransport>URLBase"`
			Location string `xml:"applicationLocation"`
		} `xml:"ApplicationDiscovery>ApplicationList>Application"`
	}
	decoder := xml.NewDecoder(bytes.NewReader(data))
	decoder.CharsetReader = charset.NewReaderLabel
	if err := decoder.Decode(&table); err != nil {
		return Application{}, fmt.Errorf("the XML AIT cannot be read: %w", err)
	}
	for _, app := range table.Applications {
		if base := strings.TrimSpace(app.Base); base != "" {
			return Application{
				ID: ID{app.Org, app.App}, Name: app.Name, Control: tsmux.ControlAutostart, Supported: true,
				Entry: strings.TrimSpace(app.Location), Transports: []Transport{{URL: base}},
			}, nil
		}
	}
	return Application{}, errors.New("the XML AIT has no application with a URL")
}
