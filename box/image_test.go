package box_test

import (
	"testing"

	"github.com/oddci/oddci/box"
)

func TestAnImageThatNeedsARootRunsNativelyOnlyWhereThereIsOne(t *testing.T) {
	image := box.Image{Programs: map[box.Platform]box.Digest{box.Linux("arm"): {1}}, NeedsRoot: true}
	with, without := &box.Attributes{Arch: "arm", Native: true, OwnRoot: true}, &box.Attributes{Arch: "arm", Native: true}
	if platform, ok := image.PlatformFor(with); !ok || platform != box.Linux("arm") {
		t.Errorf("a box with roots runs %q, %v", platform, ok)
	}
	if _, ok := image.PlatformFor(without); ok {
		t.Error("a box without roots runs it")
	}
	image.Programs[box.WASI] = box.Digest{2}
	if platform, ok := image.PlatformFor(without); !ok || platform != box.WASI {
		t.Errorf("beside a WASI build, a box without roots runs %q, %v", platform, ok)
	}
}
