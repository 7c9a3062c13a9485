// Command oddci runs stations, emulators and the broadcaster's tools.
package main

import (
	"os"

	"github.com/oddci/oddci/cmd/internal/cli"
	"github.com/oddci/oddci/pna/dve"
)

func main() {
	dve.Main()
	os.Exit(cli.Main())
}
