// Package carousel sends and receives DSM-CC object carousels, the file systems
// that digital television broadcasts in a loop (ISO/IEC 13818-6).
//
// A [Sender] holds files and may be updated while on air. [NewService] makes a
// complete transport stream of it, and [Sender.Addition]
// has the pieces for another multiplex. A [Receiver] is fed packets and hands
// over each file as it completes; it also reads data carousels.
//
// Nothing here reads a clock, opens a socket or starts a goroutine.
package carousel
