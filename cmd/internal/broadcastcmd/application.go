package broadcastcmd

import (
	"cmp"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/cmd/internal/cliutil"
)

func (f *jobFlags) application(dir string) (carousel.Application, error) {
	app, profile := f.app, f.job.Carousel.Profile
	if app.URL != "" {
		if err := splitURL(&app); err != nil {
			return app, err
		}
	}
	app.Entry = strings.TrimPrefix(filepath.ToSlash(app.Entry), "./")
	switch {
	case cmp.Or(app.Entry, profile.DefaultEntry()) != "":
	case profile == carousel.Generic:
		app.Entry, app.Name = ".", cmp.Or(app.Name, "Carousel")
	default:
		return app, cliutil.Usagef("--profile %v needs --entry: the class in %s that the application starts with", profile, dir)
	}
	return app, nil
}

// splitURL splits --url into a base and a path. Receivers concatenate the two without adding a slash.
func splitURL(app *carousel.Application) error {
	address, err := url.Parse(app.URL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return cliutil.Usagef("--url %q must start with http:// or https:// and a host", app.URL)
	}
	base := app.URL[:strings.IndexAny(app.URL+"?", "?#")]
	suffix := app.URL[len(base):]
	isPage := path.Ext(address.Path) != "" && app.Entry == "" || suffix != ""
	switch {
	case isPage && app.Entry != "":
		return cliutil.Usagef("--url %q names a page, and so does --entry: leave out --entry, or give only the directory", app.URL)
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
