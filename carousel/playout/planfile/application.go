package planfile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/playout"
	"github.com/oddci/oddci/internal/yamltext"
	"github.com/oddci/oddci/tsmux"
)

func (r *reader) readApplication(node *yaml.Node) error {
	app := playout.Application{Line: node.Line}
	var priority uint8
	var named []carousel.Translation
	names := func(node *yaml.Node) error { return readNames(node, &named) }
	lines, err := keys{
		"name":     names,
		"names":    names,
		"language": text(&app.Language),
		"profile":  parsed(&app.Profile, carousel.ParseProfile),
		"programs": programs(&app.Programs),
		"carousel": text(&app.Carousel),
		"url":      text(&app.URL),
		"prefer":   choice(&app.Transport, map[string]carousel.Transport{"carousel": carousel.CarouselThenWeb, "web": carousel.WebThenCarousel}),
		"entry":    text(&app.Entry),
		"org-id":   number(&app.OrgID, 1, math.MaxUint32),
		"app-id":   number(&app.ID, 1, 0x7FFF),
		"control":  parsed(&app.Control, tsmux.ParseControl),
		"priority": number(&priority, 0, math.MaxUint8),
		"visibility": choice(&app.Visibility, map[string]carousel.Visibility{
			"all": carousel.VisibleToAll, "applications": carousel.VisibleToApplications, "none": carousel.Invisible,
		}),
		"service-bound": boolean(&app.Unbound, false),
		"version":       parsed(&app.Version, parseVersion),
		"usage":         parsed(&app.Usage, parseUsage),
		"boundary":      listOf(&app.Boundary, func(prefix *string) value { return parsed(prefix, parseBoundary) }),
		"ait-pid":       pid(&app.AITPID),
	}.read(node)
	if err == nil && lines["profile"] == 0 {
		// Televisions ignore the generic profile, so a forgotten key must not choose it.
		err = errors.New("the application has no profile: give hbbtv, mhp, ginga or generic")
	}
	if lines["priority"] != 0 {
		app.Priority = &priority
	}
	if len(named) > 0 {
		app.Name, app.Language, app.Translations = named[0].Name, cmp.Or(named[0].Language, app.Language), named[1:]
	}
	r.Applications = append(r.Applications, app)
	return cmp.Or(err, r.checkSize())
}

// readNames reads a name, or one for each language.
func readNames(node *yaml.Node, names *[]carousel.Translation) error {
	if yamltext.Unalias(node).Kind != yaml.MappingNode {
		*names = slices.Insert(*names, 0, carousel.Translation{})
		return text(&(*names)[0].Name)(node)
	}
	return entries(node, func(language string, _, name *yaml.Node) error {
		*names = append(*names, carousel.Translation{Language: language})
		return text(&(*names)[len(*names)-1].Name)(name)
	})
}

func parseVersion(text string) (version [3]uint8, _ error) {
	parts := strings.Split(text, ".")
	for i, part := range parts {
		n, err := playout.ParseNumber(part, 0, math.MaxUint8)
		if err != nil || len(parts) != len(version) {
			return version, errors.New("want three numbers, such as 1.4.1 for HbbTV 2.0.1")
		}
		version[i] = uint8(n)
	}
	return version, nil
}

func parseUsage(text string) (uint8, error) {
	if strings.EqualFold(text, "teletext") {
		return carousel.UsageTeletext, nil
	}
	n, err := playout.ParseNumber(text, 1, math.MaxUint8)
	if err != nil {
		return 0, errors.New("want teletext, or a number from 1 to 255")
	}
	return uint8(n), nil
}

func parseBoundary(text string) (string, error) {
	address, err := url.Parse(text)
	if err != nil || address.Host == "" || !slices.Contains([]string{"http", "https", "dvb"}, address.Scheme) {
		return "", fmt.Errorf("%.80q is no boundary: want http://, https:// or dvb:// and a host", text)
	}
	return text, nil
}
