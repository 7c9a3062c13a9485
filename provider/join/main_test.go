package join_test

import (
	"os"
	"testing"

	"github.com/oddci/oddci/pna/dve"
)

func TestMain(m *testing.M) {
	dve.Main()
	os.Exit(m.Run())
}
