package inspect

import "github.com/oddci/oddci/tsmux"

// Guide keeps the names of a multiplex's services, and what each shows now and next.
type Guide struct{ si serviceInformation }

// NewGuide returns a guide that waits for sections.
func NewGuide() *Guide { return &Guide{serviceInformation{services: map[uint16]*serviceTables{}}} }

// FeedSection takes the stream's next current section.
func (g *Guide) FeedSection(pid tsmux.PID, section tsmux.Section) { g.si.handle(pid, section) }

// Program returns what the SDT and the EIT say of a program.
func (g *Guide) Program(number uint16) Program {
	p := Program{Number: number}
	g.si.describe(&p)
	return p
}

// IDs returns the multiplex's ids. That of the network is 0 until an SDT has come.
func (g *Guide) IDs() (originalNetwork, transportStream uint16) {
	if g.si.originalNetworkID != nil {
		originalNetwork = *g.si.originalNetworkID
	}
	return originalNetwork, g.si.transportStreamID
}

// Text decodes a string of the multiplex's tables.
func (g *Guide) Text(encoded []byte) string { return g.si.text(encoded) }
