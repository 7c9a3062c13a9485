// Package pna is the agent of a real box. It follows the station's broadcast,
// reports over the direct channel, and runs tasks within its owner's limits.
//
// A program that uses it must call dve.Main first thing in main.
package pna

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/keys"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/dve"
	"github.com/oddci/oddci/pna/piececache"
)

// DefaultCacheSize is the least that a [Config] without a CacheSize gets.
const DefaultCacheSize = piececache.MinDefaultLimit

const defaultBandwidth = 1000 // kbit/s

// Config is what a box needs, and what its owner allows. Trust and Dir are required.
type Config struct {
	Trust ed25519.PublicKey // the station's, as from [ReadTrust]
	Dir   string            // holds the box's key, its counters and its cache
	// Token admits the box to the station. Without one the box only listens: it
	// wakes and loads images, but reports to nobody.
	Token string
	// TokenFile, if set, is where Token came from. A token that replaces it there is used from the next connection on.
	TokenFile string

	Cores       int       // tasks at once; the default is 1
	Memory      int64     // bytes for all tasks together; the default is half the machine's
	CacheSize   int64     // bytes on disk for images; the default is half of what is free, from 512 MiB to 8 GiB
	Hours       box.Hours // outside them the box is paused
	AllowNative bool      // run Linux executables too, if the kernel can confine them

	// Freeze is how long a paused box keeps its tasks, stopped, before it drops them.
	Freeze time.Duration

	// Numbers are reported beside, or in place of, the measured ones.
	Numbers map[string]float64

	// OnIdle, if set, is called when the box has no more work and has freed its garbage.
	OnIdle func()

	Log zerolog.Logger
}

// ReadTrust reads a station's public key from its station.pub.
func ReadTrust(path string) (ed25519.PublicKey, error) { return keys.ReadPublic(path) }

// Validate returns the error that [Open] would find in the configuration itself.
func (c Config) Validate() error {
	c.Log = zerolog.Nop()
	_, err := c.attributes(0)
	return err
}

// attributes fills in the defaults, and returns what the box will report.
func (c *Config) attributes(mflops float64) (*box.Attributes, error) {
	if len(c.Trust) != ed25519.PublicKeySize || c.Dir == "" {
		return nil, errors.New("a box needs the station's public key and a directory of its own")
	}
	c.Cores = cmp.Or(c.Cores, 1)
	if c.Cores < 0 || c.CacheSize < 0 || c.Hours >= 1<<24 {
		return nil, errors.New("a box's cores and cache cannot be negative, and its hours end at bit 23")
	}
	if c.Memory == 0 {
		const unknownKiB = 1 << 20
		c.Memory = int64(kernelNumber("/proc/meminfo", `MemTotal:\s*(\d+)`, unknownKiB)) << 10 / 2
	}
	const leastPerTask = 16 << 20
	if c.Memory/int64(c.Cores) < leastPerTask {
		return nil, fmt.Errorf("%d MiB for %d cores is less than %d MiB a task: lend more memory, or fewer cores", c.Memory>>20, c.Cores, leastPerTask>>20)
	}
	ownRoot := c.checkConfinement()
	_, secondsEast := time.Now().Zone()
	a := &box.Attributes{Arch: runtime.GOARCH, Native: c.AllowNative, OwnRoot: ownRoot, Hours: c.Hours, Numbers: map[string]float64{
		box.CPU:       clockMHz(),
		box.Memory:    float64(c.Memory / int64(c.Cores) >> 20),
		box.Bandwidth: defaultBandwidth,
		box.MFLOPS:    mflops,
		box.UTCOffset: float64(secondsEast) / 3600,
	}}
	maps.Copy(a.Numbers, c.Numbers)
	a.Numbers[box.Cores] = float64(c.Cores)
	if _, err := wire.ParseAttributes(wire.AppendAttributes(nil, a)); err != nil {
		return nil, fmt.Errorf("a box reports at most %d finite numbers, each named by one word of up to %d letters", wire.MaxNumbers, wire.MaxName)
	}
	return a, nil
}

// checkConfinement clears AllowNative if the machine cannot confine native tasks, and
// reports whether they get a root directory of their own.
func (c *Config) checkConfinement() (ownRoot bool) {
	wasi, native := dve.Walls(c.AllowNative)
	c.Log.Info().Str("wasi", strings.Join(wasi, ", ")).Str("native", cmp.Or(strings.Join(native, ", "), "not run")).Msg("tasks are confined by")
	if !c.AllowNative {
		return false
	}
	if err := dve.NativeSupport(); err != nil {
		c.Log.Warn().Err(err).Msg("this box runs WASI images only")
		c.AllowNative = false
	} else if !dve.OwnRootSupport() {
		c.Log.Info().Msg("this box runs no native program that starts others: that takes root or user namespaces")
	}
	return dve.OwnRootSupport()
}

// clockMHz is rounded, so that boxes of one model report the same.
func clockMHz() float64 {
	kHz := kernelNumber("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq", `(\d+)`, 0)
	if kHz == 0 {
		kHz = 1000 * kernelNumber("/proc/cpuinfo", `(?i)(?:cpu MHz|BogoMIPS)\s*:\s*(\d+)`, 0)
	}
	return float64((kHz + 5000) / 10_000 * 10)
}

func kernelNumber(path, pattern string, otherwise int) int {
	text, _ := os.ReadFile(path) // not every kernel has it
	if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
		if number, err := strconv.Atoi(string(match[1])); err == nil {
			return number
		}
	}
	return otherwise
}
