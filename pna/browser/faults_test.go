package browser_test

import (
	"testing"

	"github.com/oddci/oddci/internal/images/builtin"
)

func TestATabThatIsShortOfMemoryBlamesItsSandboxAndRecovers(t *testing.T) {
	t.Parallel()
	compareLines(t, "faults", playInBrowser[[]string](t, "faults.js", builtin.Blob().Bytes), []string{
		"the sandbox failed|compile the program: RangeError: no memory\n", "|",
		"the sandbox failed|start a sandbox: RangeError: no memory\n", "|",
		"the sandbox failed|start a sandbox: RangeError: no memory\n", "|",
	})
}
