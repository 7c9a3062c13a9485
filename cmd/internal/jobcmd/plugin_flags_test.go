package jobcmd

import (
	"maps"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/oddci/oddci/backend"
)

// Flags that are accepted give a chunk that reads back, and plugins that --plugin alone gives again.
func FuzzChunkAndPluginFlags(f *testing.F) {
	f.Add("--chunk=1e3 --plugin=Quorum.trust=20 --plugin=unison")
	f.Add("--chunk=AUTO --chunk-time=90s --chunk-weights=0.5,0.5")
	f.Add("--select=deepg --unit=mem=2,gpu=0.001 --allocator=waterfilling")
	f.Add("--chunk=-1 --plugin=.=")
	f.Fuzz(func(t *testing.T, line string) {
		size, plugins, err := parseChunkAndPlugins(strings.Fields(line))
		if err != nil {
			return
		}
		again := []string{"--chunk=" + size.String()}
		for name, settings := range plugins {
			again = append(again, "--plugin="+name)
			for key, value := range settings {
				again = append(again, "--plugin="+name+"."+key+"="+value)
			}
		}
		sameSize, same, err := parseChunkAndPlugins(again)
		if err != nil || size.Count < 0 || sameSize.Count != size.Count || !maps.EqualFunc(plugins, same, maps.Equal) {
			t.Errorf("%v and %q read back as %v and %q: %v", size, plugins, sameSize, same, err)
		}
	})
}

func parseChunkAndPlugins(args []string) (chunk, map[string]backend.Settings, error) {
	var f jobFlags
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Usage = func() {}
	f.register(flags)
	if err := flags.Parse(args); err != nil {
		return f.chunk, nil, err
	}
	spec := backend.JobSpec{Blocks: []backend.BlockSpec{{AutoChunk: f.chunk.auto}}}
	err := f.plugins.apply(&spec)
	return f.chunk, spec.Plugins, err
}
