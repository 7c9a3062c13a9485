package playout

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/oddci/oddci/carousel"
)

// completeApplication fills in an application's defaults, and checks it.
func (p *Plan) completeApplication(app *Application) error {
	isUpdate := func(c Carousel) bool { return c.Name == app.Carousel && c.Config.Profile == carousel.SSU }
	switch {
	case app.Profile == carousel.SSU || slices.ContainsFunc(p.Carousels, isUpdate):
		return errors.New("a software update has no application: give its carousel the profile ssu and its programs, and leave this out")
	case app.URL == "" && app.Carousel == "":
		return errors.New("the application comes from nowhere: give it a carousel, a url or both")
	case app.Carousel == "":
		app.Transport = carousel.WebOnly
	case app.Transport == carousel.WebOnly:
		app.Transport = carousel.CarouselThenWeb
	}
	if app.URL != "" {
		if err := splitURL(&app.Application); err != nil {
			return fmt.Errorf("%s %w", p.setting("url"), err)
		}
	}
	app.OrgID, app.Entry = cmp.Or(app.OrgID, 1), strings.TrimPrefix(filepath.ToSlash(app.Entry), "./")
	switch {
	case cmp.Or(app.Entry, app.Profile.DefaultEntry()) != "":
	case app.Profile == carousel.Generic:
		app.Entry, app.Name = ".", cmp.Or(app.Name, "Carousel")
	default:
		return fmt.Errorf("%s %v needs %s with the class that the application starts with", p.setting("profile"), app.Profile, p.setting("entry"))
	}
	_, err := app.Profile.Signal(app.Application, 0)
	return err
}

// splitURL splits a URL into a base and a path. Receivers concatenate the two without adding a slash.
func splitURL(app *carousel.Application) error {
	address, err := url.Parse(app.URL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return fmt.Errorf("%q must start with http:// or https:// and a host", app.URL)
	}
	base := app.URL[:strings.IndexAny(app.URL+"?", "?#")]
	suffix := app.URL[len(base):]
	isPage := path.Ext(address.Path) != "" && app.Entry == "" || suffix != ""
	switch {
	case isPage && app.Entry != "":
		return fmt.Errorf("%q names a page, and so does the entry: leave out the entry, or give only the directory", app.URL)
	case isPage:
		if address.Path == "" {
			base += "/"
		}
		cut := strings.LastIndex(base, "/") + 1
		app.URL, app.Entry = base[:cut], base[cut:]+suffix
	case !strings.HasSuffix(base, "/"):
		app.URL += "/"
	}
	return nil
}
