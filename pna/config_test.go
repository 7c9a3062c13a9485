package pna

import (
	"crypto/ed25519"
	"math"
	"strings"
	"testing"
)

func TestOpenRefusesWhatCouldNotRun(t *testing.T) {
	for want, spoil := range map[string]func(*Config){
		"public key":         func(c *Config) { c.Trust = []byte("-----BEGIN PUBLIC KEY-----") },
		"a directory":        func(c *Config) { c.Dir = "" },
		"cannot be negative": func(c *Config) { c.CacheSize = -1 },
		"bit 23":             func(c *Config) { c.Hours = 1 << 24 },
		"lend more memory":   func(c *Config) { c.Cores, c.Memory = 2, 31<<20 },
		"finite numbers":     func(c *Config) { c.Numbers = map[string]float64{"gpu": math.NaN()} },
	} {
		config := Config{Trust: make(ed25519.PublicKey, ed25519.PublicKeySize), Dir: t.TempDir()}
		spoil(&config)
		if _, err := Open(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
