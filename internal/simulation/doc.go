// Package simulation holds tests that run the real state machines of station and
// boxes against each other, on real bytes, in virtual time.
package simulation
