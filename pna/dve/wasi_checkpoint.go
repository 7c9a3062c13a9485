package dve

import (
	"os"
)

// checkpointChanged sends the pool the checkpoint, if that is the file which the guest has
// just closed or renamed, and the guest does not have it open for writing.
func (g *guestFS) checkpointChanged(m *mount, changed os.FileInfo) {
	if m.at != taskDirName+"/"+checkpointDirName || g.ending {
		return
	}
	file, err := m.root.Open(checkpointName)
	if err != nil {
		return
	}
	defer file.Close()
	if info, _ := file.Stat(); !os.SameFile(info, changed) {
		return
	}
	for other := range g.open {
		if info, _ := other.host.Stat(); other.writes && os.SameFile(info, changed) {
			return
		}
	}
	g.link.sendCheckpoint(readCheckpoint(file))
}
