package images

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/box"
)

// LoadAgents reads or builds the agent's executables, named as in [Source]. An agent
// is not confined, so it may be dynamically linked, as a plain go build leaves it.
func LoadAgents(ctx context.Context, paths []string) (map[box.Platform]box.Blob, error) {
	return loadPrograms(ctx, paths, box.Linux(runtime.GOARCH), func(code []byte) (box.Platform, error) {
		platform, err := CheckProgram(code)
		if errors.Is(err, errDynamic) {
			return platform, nil
		}
		if platform == box.WASI {
			err = errors.New("an agent cannot be a WASI module; give a static Linux executable, such as pna")
		}
		return platform, err
	})
}

// AgentsForAir is [LoadAgents] for a real broadcast. Without paths it takes the pna
// beside this executable, if there is one.
func AgentsForAir(ctx context.Context, paths []string, log zerolog.Logger) (map[box.Platform]box.Blob, error) {
	if self, err := os.Executable(); err == nil && len(paths) == 0 && runtime.GOOS == "linux" {
		beside := filepath.Join(filepath.Dir(self), "pna")
		if info, err := os.Stat(beside); err == nil && info.Mode().IsRegular() {
			paths = []string{beside}
		}
	}
	agents, err := LoadAgents(ctx, paths)
	for platform, agent := range agents {
		if _, err := CheckProgram(agent.Bytes); err != nil {
			log.Warn().Msgf("the agent for %s needs this machine's libraries: for other boxes, give --agent ./cmd/pna or build it with CGO_ENABLED=0", platform)
		}
	}
	return agents, err
}
