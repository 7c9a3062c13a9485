package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images"
)

const versionVariable = "github.com/oddci/oddci/cmd/internal/cliutil.released"

// packedAt is the time of every file; tar warns of the zero time.
var packedAt = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

type file struct {
	content []byte
	mode    fs.FileMode
}

// contents are an archive's files, by path.
type contents map[string]file

// commonFiles returns what is in every archive: the manual and the agents.
func commonFiles(ctx context.Context, version string) (contents, error) {
	files, checkout := contents{}, os.DirFS(".")
	for _, root := range []string{"README.md", "CHANGELOG.md", "docs", "deploy"} {
		err := fs.WalkDir(checkout, root, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := fs.ReadFile(checkout, name)
			files[name] = file{content, 0o644}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("%w: run this at the top of the checkout", err)
		}
	}
	for _, arch := range images.Architectures() {
		if err := files.build(ctx, agentPath(box.Linux(arch)), "cmd/pna", images.AgentRecipe(box.Linux(arch)), version); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func agentPath(platform box.Platform) string {
	return path.Join(images.AgentsDir, images.AgentFile(platform))
}

// withPrograms adds oddci for a system, and pna if the system can be a box.
func withPrograms(ctx context.Context, common contents, version, system string) (contents, error) {
	files, name := maps.Clone(common), "oddci"
	if agent, ok := files[agentPath(box.Platform(system))]; ok {
		files["pna"] = agent
	}
	goos, goarch, _ := strings.Cut(system, "-")
	if goos == "windows" {
		name += ".exe"
	}
	return files, files.build(ctx, name, "cmd/oddci", images.Recipe{GOOS: goos, GOARCH: goarch}, version)
}

func (c contents) build(ctx context.Context, name, dir string, recipe images.Recipe, version string) error {
	log.Printf("building %s for %s-%s", dir, recipe.GOOS, recipe.GOARCH)
	recipe.LinkFlags = append(recipe.LinkFlags, "-X", versionVariable+"="+version)
	program, err := recipe.Build(ctx, dir)
	c[name] = file{program, 0o755}
	return err
}

// pack returns a .tar.gz with the files and their checksums in one directory. It holds
// no owners and no true times, so the same source gives the same archive.
func (c contents) pack(dir string) ([]byte, error) {
	var sums []byte
	names := slices.Sorted(maps.Keys(c))
	for _, name := range names {
		sums = appendSum(sums, name, c[name].content)
	}
	c[sumsFile] = file{sums, 0o644}

	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	w := tar.NewWriter(zipped)
	for _, name := range append(names, sumsFile) {
		header := tar.Header{Name: path.Join(dir, name), Mode: int64(c[name].mode), Size: int64(len(c[name].content)), ModTime: packedAt}
		if err := w.WriteHeader(&header); err != nil {
			return nil, err
		}
		if _, err := w.Write(c[name].content); err != nil {
			return nil, err
		}
	}
	err := errors.Join(w.Close(), zipped.Close())
	return archive.Bytes(), err
}
