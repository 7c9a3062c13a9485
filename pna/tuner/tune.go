package tuner

import (
	"context"
	"io"
	"path/filepath"
	"strings"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio"
)

// AgentControl returns the agent's control code in an AIT, or 0 if it is not listed. An AIT
// of another application type says nothing of the agent, and is not ours.
func AgentControl(table tsmux.AIT) (code tsmux.Control, ours bool) {
	for _, app := range table.Applications {
		if string(app.Name()) == wire.AgentName {
			code = app.Control
		}
	}
	return code, table.Type == carousel.PrivateApplicationType
}

// Tune opens a box's tuner. One that can filter passes only the station's PIDs.
func Tune(ctx context.Context, address string, config tsio.TuneConfig) (io.ReadCloser, error) {
	if dir, name := filepath.Split(address); strings.HasPrefix(dir, "/dev/dvb/") && strings.HasPrefix(name, "dvr") {
		zerolog.Ctx(ctx).Warn().Msgf("%s has only the PIDs that another program has filtered, and keeps a recorder from opening it: use %s",
			address, dir+strings.Replace(name, "dvr", "demux", 1))
	}
	config.ApplicationType = carousel.PrivateApplicationType
	return tsio.Tune(ctx, address, config)
}
