package tuner

import (
	"context"
	"io"
	"path/filepath"
	"strings"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/tsmux/tsio"
)

// Tune opens a box's tuner. One that can filter passes only the station's PIDs.
func Tune(ctx context.Context, address string, config tsio.TuneConfig) (io.ReadCloser, error) {
	if dir, name := filepath.Split(address); strings.HasPrefix(dir, "/dev/dvb/") && strings.HasPrefix(name, "dvr") {
		zerolog.Ctx(ctx).Warn().Msgf("%s has only the PIDs that another program has filtered, and keeps a recorder from opening it: use %s",
			address, dir+strings.Replace(name, "dvr", "demux", 1))
	}
	config.ApplicationType = carousel.PrivateApplicationType
	return tsio.Tune(ctx, address, config)
}
