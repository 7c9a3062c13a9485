// Command pna is the agent that runs on a set-top box, and the application manager that boots it.
package main

import (
	"os"

	"github.com/oddci/oddci/cmd/internal/pnacmd"
	"github.com/oddci/oddci/pna/dve"
)

func main() {
	dve.Main()
	os.Exit(pnacmd.Main())
}
