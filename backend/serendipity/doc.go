// Package serendipity is the backend plugin for jobs that are graphs of blocks,
// after Serendipity, a platform for computing over intermittent contacts.
//
// [Graph] decides which blocks may start and which come first. The allocators
// decide where tasks run: [WaterFilling] on a station or in a contact network,
// and [PCoD], [UpCoD] and [Encounter] in a contact network only, since they
// pass tasks from box to box. Nothing here reads a clock, so the same code runs
// in real and in virtual time.
package serendipity
