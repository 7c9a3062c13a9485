// Command pna is the agent that runs on a set-top box, and the application manager that boots it.
package main

import (
	"os"

	"github.com/oddci/oddci/internal/cli/boxcmd"
	"github.com/oddci/oddci/pna/dve"
)

func main() {
	dve.Main()
	os.Exit(boxcmd.Main())
}
