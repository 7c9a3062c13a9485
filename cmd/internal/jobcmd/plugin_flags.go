package jobcmd

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/deepg"
	"github.com/oddci/oddci/backend/velocity"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/internal/units"
)

// selectFlags say which of the suitable boxes a wakeup is for.
type selectFlags struct {
	selector string
	units    units.Scale
}

func (f *selectFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.selector, "select", "", "`deepg` wakes the weakest boxes that suffice (default: any that do)")
	flags.Var(&f.units, "unit", "under --select deepg, count an attribute in this unit (default cpu=1,mem=1,bandwidth=100,cores=0.002)")
}

// scale returns the scale of the wakeup, which is nil without --select.
func (f *selectFlags) scale() (box.Scale, error) {
	switch {
	case strings.EqualFold(f.selector, deepg.Name):
		scale := deepg.WakeupScale(box.Scale(f.units))
		if _, err := deepg.NewIndex[box.ID](scale, ""); err != nil {
			return nil, cliutil.Usagef("--unit: %w", err)
		}
		return scale, nil
	case f.selector != "":
		return nil, cliutil.Usagef("--select is %q: give deepg, or leave it out", f.selector)
	case len(f.units) > 0:
		return nil, cliutil.Usagef("--unit ranks boxes for DEEPG: add --select deepg")
	}
	return nil, nil
}

// pluginFlags choose a job's plugins and their settings, on top of a job file's.
type pluginFlags struct {
	selection selectFlags
	allocator string
	period    time.Duration
	weights   string
	settings  []string
}

// firstCome is the name of the backend's own allocator.
const firstCome = "fcfs"

func (f *pluginFlags) register(flags *pflag.FlagSet) {
	flags.DurationVar(&f.period, "chunk-time", 0, "under --chunk auto, how long a task should take (default 1m)")
	flags.StringVar(&f.weights, "chunk-weights", "", "under --chunk auto, the weights `W1,W2` of a box's average and peak velocity (default 0.75,0.25)")
	f.selection.register(flags)
	flags.StringVar(&f.allocator, "allocator", "", "who gets the next task, by `NAME`: fcfs, waterfilling, deepg or unison (default fcfs)")
	flags.StringArrayVar(&f.settings, "plugin", nil, "use the backend plugin `NAME`, or set one of its settings with NAME.KEY=VALUE; repeat it for more")
}

func (f *pluginFlags) apply(spec *backend.JobSpec) error {
	chosen := pluginChoice(maps.Clone(spec.Plugins))
	if chosen == nil {
		chosen = pluginChoice{}
	}
	for _, text := range f.settings {
		path, value, assigned := strings.Cut(text, "=")
		name, key, _ := strings.Cut(strings.ToLower(path), ".")
		if name == "" || assigned != (key != "") {
			return cliutil.Usagef("--plugin is %q: give a name such as unison, or a setting such as quorum.trust=20", text)
		}
		chosen.add(name)
		if assigned {
			chosen.set(name, key, value)
		}
	}
	spec.Plugins = chosen
	return errors.Join(f.applyChunk(spec, chosen), f.applyPlacement(chosen))
}

func (f *pluginFlags) applyChunk(spec *backend.JobSpec, chosen pluginChoice) error {
	if f.period == 0 && f.weights == "" {
		return nil
	}
	if !slices.ContainsFunc(spec.Blocks, func(b backend.BlockSpec) bool { return b.AutoChunk }) {
		return cliutil.Usagef("--chunk-time and --chunk-weights size automatic chunks: add --chunk auto")
	}
	if f.period != 0 {
		chosen.set(velocity.Name, "period", f.period.String())
	}
	if average, peak, both := strings.Cut(f.weights, ","); both {
		chosen.set(velocity.Name, "average", average)
		chosen.set(velocity.Name, "peak", peak)
	} else if f.weights != "" {
		return cliutil.Usagef("--chunk-weights is %q: give two weights that add up to 1, such as 0.75,0.25", f.weights)
	}
	return nil
}

func (f *pluginFlags) applyPlacement(chosen pluginChoice) error {
	scale, err := f.selection.scale()
	allocator := strings.ToLower(f.allocator)
	if slices.Contains([]string{"pcod", "upcod", "encounter"}, allocator) {
		return cliutil.Usagef("--allocator %s needs contacts between boxes, so it runs only in 'oddci emulate dtn': try waterfilling", allocator)
	}
	if strings.ContainsAny(allocator, ".=") {
		return cliutil.Usagef("--allocator is %q: give a name such as waterfilling, and its settings with --plugin", f.allocator)
	}
	if scale != nil {
		chosen.add(deepg.Name)
		if len(f.selection.units) > 0 {
			chosen.set(deepg.Name, "units", f.selection.units.String())
		}
	}
	if _, selects := chosen[deepg.Name]; selects && allocator != "" {
		chosen.set(deepg.Name, "place", strconv.FormatBool(allocator == deepg.Name))
	}
	if allocator != "" && allocator != firstCome {
		chosen.add(allocator)
	}
	return err
}

type pluginChoice map[string]backend.Settings

// add takes any name, since a station may have plugins that this build lacks.
func (c pluginChoice) add(name string) {
	if _, known := c[name]; !known {
		c[name] = nil
	}
}

func (c pluginChoice) set(name, key, value string) {
	settings := backend.Settings{}
	maps.Copy(settings, c[name])
	settings[key], c[name] = value, settings
}

// chunk is a number of records, or auto.
type chunk struct {
	units.Count
	auto bool
}

func (c *chunk) Set(text string) error {
	c.auto = strings.EqualFold(strings.TrimSpace(text), "auto")
	if c.auto {
		c.Count = 1
		return nil
	}
	if c.Count.Set(text) != nil {
		return errors.New("want a number of records such as 100, or auto")
	}
	return nil
}

func (*chunk) Type() string { return "N|auto" }
