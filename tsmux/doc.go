// Package tsmux writes and reads MPEG-2 transport streams that carry data.
//
// To write, describe each PID as a [Stream] of sections and hand them to a
// [Mux], which makes a constant-rate stream of its own, or to an [Inserter],
// which puts them in place of another stream's null packets. To read, frame
// bytes with a [Reader] and feed the packets to a [Demux].
//
// Nothing here reads a clock or opens a socket: time is stream time, counted
// from the first packet. Package tsio holds addresses and real-time pacing.
//
// In byte layouts, name:N is a field of N bits, name<N> is a length of N bits and
// then that many bytes, and braces mark a loop. A length of 12 bits follows four other bits.
package tsmux
