// Package serendipity holds the plugins for jobs that are graphs of blocks, after
// Serendipity, a platform for computing over intermittent contacts: its priorities,
// its replication of late tasks, and its allocator WaterFilling.
package serendipity
