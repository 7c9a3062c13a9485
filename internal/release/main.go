// Command release builds the archives of a release, and their checksums. Run it in
// the checkout:
//
//	go run ./internal/release --version v1.0.0 --for linux-amd64,darwin-arm64
package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/spf13/pflag"
)

const sumsFile = "SHA256SUMS"

func main() {
	log.SetFlags(0)
	version := pflag.String("version", "", "the `VERSION` that the programs print (default: what git describe says)")
	systems := pflag.StringSlice("for", []string{runtime.GOOS + "-" + runtime.GOARCH}, "build an archive for each `OS-ARCH`")
	output := pflag.StringP("output", "o", "dist", "write to `DIR`")
	pflag.Parse()
	if pflag.NArg() > 0 {
		log.Fatalf("release: unexpected %q: see --help", pflag.Arg(0))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := release(ctx, *version, *systems, *output)
	stop()
	if err != nil {
		log.Fatal("release: ", err)
	}
}

func release(ctx context.Context, version string, systems []string, output string) error {
	if version == "" {
		described, err := exec.CommandContext(ctx, "git", "describe", "--tags", "--always", "--dirty").Output()
		if err != nil {
			return fmt.Errorf("git describe: %w: give --version", err)
		}
		version = strings.TrimSpace(string(described))
	}
	if !regexp.MustCompile(`^[\w.+-]+$`).MatchString(version) {
		return fmt.Errorf("the version %q goes into file names: give one such as v1.0.0", version)
	}
	for _, system := range systems {
		if !regexp.MustCompile(`^\w+-\w+$`).MatchString(system) {
			return fmt.Errorf("--for %q: give a system such as linux-amd64 or darwin-arm64", system)
		}
	}
	if err := os.MkdirAll(output, 0o755); err != nil {
		return err
	}
	common, err := commonFiles(ctx, version)
	if err != nil {
		return err
	}
	var sums []byte
	for _, system := range systems {
		files, err := withPrograms(ctx, common, version, system)
		if err != nil {
			return err
		}
		name := "oddci-" + version + "-" + system
		archive, err := files.pack(name)
		if err != nil {
			return err
		}
		path := filepath.Join(output, name+".tar.gz")
		if err := os.WriteFile(path, archive, 0o644); err != nil {
			return err
		}
		sums = appendSum(sums, filepath.Base(path), archive)
		fmt.Println(path)
	}
	return os.WriteFile(filepath.Join(output, sumsFile), sums, 0o644)
}

// appendSum adds a line that sha256sum -c reads.
func appendSum(sums []byte, name string, content []byte) []byte {
	return fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), name)
}
