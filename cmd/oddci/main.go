// Command oddci runs stations, emulators and the broadcaster's tools.
package main

import (
	"os"

	"github.com/oddci/oddci/internal/cli"
)

func main() { os.Exit(cli.Main()) }
