package images

import (
	"slices"

	"github.com/oddci/oddci/box"
)

// The packages that stay inlined, because every byte of an image or a task goes through them.
var (
	arithmetic = []string{
		"math", "math/bits", "encoding/binary", "internal/byteorder",
		"crypto/internal/fips140deps/byteorder", "crypto/internal/fips140/sha256",
	}
	interpreter = []string{
		"github.com/tetratelabs/wazero/internal/engine/interpreter",
		"github.com/tetratelabs/wazero/internal/moremath",
		"github.com/tetratelabs/wazero/internal/wasm",
	}
)

// AgentRecipe builds an agent small, since every new box waits for it on air. It leaves
// out most inlining, the padding between functions, and libraries' optional assembly.
func AgentRecipe(platform box.Platform) Recipe {
	const noDebugInfo = "-dwarf=false" // the linker drops it, so this only saves time
	recipe := programRecipe(platform)
	recipe.Flags = []string{"-tags=noasm", "-gcflags=all=-l " + noDebugInfo}
	inlined := arithmetic
	switch recipe.GOARCH {
	case "amd64":
		recipe.LinkFlags = []string{"-funcalign=1"}
	case "arm64":
		recipe.LinkFlags = []string{"-funcalign=4"}
	default: // wazero has no compiler for these
		inlined = slices.Concat(arithmetic, interpreter)
	}
	for _, pkg := range inlined {
		recipe.Flags = append(recipe.Flags, "-gcflags="+pkg+"="+noDebugInfo)
	}
	return recipe
}
