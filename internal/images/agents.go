package images

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/box"
)

// AgentsDir is where a release keeps the agent for each architecture, beside oddci.
const AgentsDir = "agents"

// LoadAgents reads or builds the agent's executables, named as in [Source] or by a
// directory of pna-* files. An agent is not confined, so it may be dynamically linked,
// as a plain go build leaves it.
func LoadAgents(ctx context.Context, paths []string) (map[box.Platform]box.Blob, error) {
	var programs []string
	for _, path := range paths {
		if built := builtAgents(path); len(built) > 0 {
			programs = append(programs, built...)
		} else {
			programs = append(programs, path)
		}
	}
	return loadPrograms(ctx, programs, box.Linux(runtime.GOARCH), AgentRecipe, func(code []byte) (box.Platform, error) {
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

// AgentFile returns the name of a platform's agent in a directory of them.
func AgentFile(platform box.Platform) string { return fmt.Sprint("pna-", platform) }

func builtAgents(dir string) (paths []string) {
	if isGoPackage(dir) {
		return nil
	}
	entries, _ := os.ReadDir(dir) // what is no directory is taken for a program
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), AgentFile("")) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// AgentsForAir is [LoadAgents] for a real broadcast. Without paths it takes what was
// installed beside this executable, if anything.
func AgentsForAir(ctx context.Context, paths []string, log zerolog.Logger) (map[box.Platform]box.Blob, error) {
	if len(paths) == 0 {
		paths = installedAgents(log)
	}
	agents, err := LoadAgents(ctx, paths)
	for platform, agent := range agents {
		if _, err := CheckProgram(agent.Bytes); err != nil {
			log.Warn().Msgf("the agent for %s needs this machine's libraries: for other boxes give --agent ./cmd/pna, which is also far smaller", platform)
		}
	}
	return agents, err
}

// installedAgents prefers the one pna, because each agent on air lengthens every box's first boot.
func installedAgents(log zerolog.Logger) []string {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return nil
	}
	pna, dir := filepath.Join(filepath.Dir(self), "pna"), filepath.Join(filepath.Dir(self), AgentsDir)
	all := builtAgents(dir)
	if info, err := os.Stat(pna); err != nil || !info.Mode().IsRegular() || runtime.GOOS != "linux" {
		return all
	}
	if len(all) > 1 {
		log.Info().Msgf("only the agent for %s goes on air: for every architecture give --agent %s", runtime.GOARCH, dir)
	}
	return []string{pna}
}
