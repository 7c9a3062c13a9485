package carousel

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/internal/field"
	"github.com/oddci/oddci/tsmux"
)

// A system software update (TS 102 006, simple profile) is a two-layer data carousel. Each
// update is a group with one DII, and each file is a module, uncompressed.
//
// Invariants, from clause 8.1:
//   - A group's id is its DII's transaction id and its download id.
//   - The high byte of a module's id is the low byte of its group's.
//   - The low bit of a module's version is that of its group's id.
//
// So a change to one file renews its whole group, and no other.

const (
	maxGroupModules = 256
	maxModuleName   = 247 // beside its checksum, in the 255 bytes that describe a module
	// Receivers may give up if the DSI and the DIIs repeat more rarely.
	maxSSUSignallingInterval = 5 * time.Second
)

// updateGroup is the files in one folder, and the receivers that they are for.
type updateGroup struct {
	folder  string
	devices []dsmcc.Device
	files   []*object
}

// groupUpdates gives each file to the nearest folder above it that is a target's.
func (c Config) groupUpdates(t tree) ([]*updateGroup, error) {
	var groups []*updateGroup
	byFolder := map[string]*updateGroup{}
	for _, target := range c.Targets {
		folder := target.folderIn(t)
		if byFolder[folder] == nil {
			byFolder[folder] = &updateGroup{folder: folder}
			groups = append(groups, byFolder[folder])
		}
		byFolder[folder].devices = append(byFolder[folder].devices, target.devices()...)
	}
	for _, o := range t.sorted() {
		folder := parentOf(o.Path)
		for folder != "" && byFolder[folder] == nil {
			folder = parentOf(folder)
		}
		switch g := byFolder[folder]; {
		case o.kind.IsDirectory():
		case g == nil:
			return nil, treeErrorf(o.Path, "it is in no maker's folder: move it into one, or leave it out")
		case o.contentSize() == 0:
			return nil, treeErrorf(o.Path, "it is empty, and a software update has no empty modules: leave it out")
		case len(o.Path) > maxModuleName:
			return nil, treeErrorf(o.Path, "a path of %d bytes, and a software update's limit is %d: shorten it", len(o.Path), maxModuleName)
		default:
			g.files = append(g.files, o)
		}
	}
	for _, g := range groups {
		// A tree with nothing in it only announces the updates, as empty groups.
		if len(g.files) == 0 && len(t) > 1 {
			return nil, treeErrorf(g.folder, "it has no file for the maker 0x%06X: put the update there, or name its folder", g.devices[0].OUI)
		}
	}
	return groups, nil
}

func (t SSUTarget) devices() []dsmcc.Device {
	devices := []dsmcc.Device{{Kind: dsmcc.Hardware, OUI: t.OUI, Model: t.Model, Version: t.Hardware}}
	if t.Software != 0 {
		devices = append(devices, dsmcc.Device{Kind: dsmcc.Software, OUI: t.OUI, Model: t.Model, Version: t.Software})
	}
	return devices
}

// encodeUpdates is encodeSnapshot for the SSU profile.
func (e *encoder) encodeUpdates(before *snapshot, t tree, v versions) (*snapshot, error) {
	groups, err := e.config.groupUpdates(t)
	if err != nil {
		return nil, err
	}
	next := &snapshot{tree: t, messages: make([][]byte, 1)}
	var listed []dsmcc.Group
	for i, g := range groups {
		group, err := e.encodeGroup(next, g, uint16(i+1), v)
		if err != nil {
			return nil, err
		}
		listed = append(listed, group)
	}
	dsi := dsmcc.DSI{Private: dsmcc.AppendGroups(nil, listed)}
	if len(dsi.Private) > dsmcc.MaxGroupList {
		return nil, errors.New("the updates and their receivers are more than one DSI lists: use several carousels")
	}
	dsi.Transaction = dsmcc.NewTransaction(0, v.assign(keyMessage, xxhash.Sum64(dsi.Private)))
	next.messages[0] = dsi.Append(nil)
	for _, m := range next.modules {
		old := before.tree[m.objects[0].Path]
		if old != nil && old.module != nil && old.module.dii == m.dii && old.module.version == m.version && old.module.digest == m.digest {
			m.loop.cursor = old.module.loop.cursor
		} else {
			next.changed = append(next.changed, m)
		}
	}
	return next, nil
}

// encodeGroup adds a group's modules and its DII to a snapshot. Groups are numbered from 1.
func (e *encoder) encodeGroup(next *snapshot, g *updateGroup, number uint16, v versions) (dsmcc.Group, error) {
	group := dsmcc.Group{Devices: g.devices}
	var modules []*module
	dii := dsmcc.DII{BlockSize: uint16(e.config.blockSizeFor(0))}
	var content field.Writer
	var total int64
	listing := 0
	for _, o := range g.files {
		m := &module{dii: number, payload: payload{tail: o.Data}}
		if o.Source != nil {
			var err error
			if m.tail, err = o.loadSource(); err != nil {
				return group, err
			}
		}
		m.add(o)
		m.digest = xxhash.Sum64(m.tail)
		info := dsmcc.AppendChecksum(dsmcc.Attributes{Name: o.Path}.Append(nil), tsmux.CRC(m.tail))
		modules, dii.Modules = append(modules, m), append(dii.Modules, dsmcc.Module{Size: uint32(m.len()), Info: info})
		dii.BlockSize = max(dii.BlockSize, uint16(e.config.blockSizeFor(m.len())))
		content, total, listing = content.Bytes8(info).U64(m.digest), total+int64(m.len()), listing+dsmcc.ModuleOverhead+len(info)
	}
	if len(modules) > maxGroupModules || listing > dsmcc.MaxListing || total >= 1<<32 {
		return group, treeErrorf(g.folder, "%d files of %d bytes, and an update has at most %d files, 4 GiB, and the names that one DII holds: pack them into an archive",
			len(modules), total, maxGroupModules)
	}
	revision := v.assign(keyMessage+versionKey(number), xxhash.Sum64(dsmcc.AppendGroups(content.U16(dii.BlockSize), []dsmcc.Group{group})))
	group.Transaction, group.Size = dsmcc.NewTransaction(number, revision), uint32(total)
	dii.Transaction, dii.Download = group.Transaction, uint32(group.Transaction)
	for i, m := range modules {
		m.id, m.version, m.blockSize = uint16(group.Transaction)<<8|uint16(i), uint8(revision), int(dii.BlockSize)
		dii.Modules[i].ID, dii.Modules[i].Version = m.id, m.version
		// The bound of 0xFE is for object carousels. Here the last section is the highest that there is.
		m.loop = m.blockLoop(dii.Download, 0xFF)
	}
	next.modules, next.messages = append(next.modules, modules...), append(next.messages, dii.Append(nil))
	return group, nil
}

func (e *snapshot) updateWarnings(c Config) []string {
	if len(e.modules) == 0 {
		return []string{"there are no files, so the updates are only announced"}
	}
	period := sectionRate(c.dataRate()).time(float64(len(slices.Concat(e.messages...))) / signallingLoad)
	if period <= maxSSUSignallingInterval {
		return nil
	}
	return []string{fmt.Sprintf("the DSI and the DIIs repeat every %.0f s, and DVB-SSU asks for 5: raise the bit rate", period.Seconds())}
}
