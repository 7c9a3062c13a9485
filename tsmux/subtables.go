package tsmux

import (
	"bytes"
	"slices"
	"time"
)

const (
	maxSubTables = 32
	// Twice the longest repetition interval that any platform allows an AIT.
	subTableLifetime = 20 * time.Second
)

// subTables holds the latest whole version of each AIT sub-table of a PID.
type subTables struct {
	all     []*subTable
	changes int
}

type subTable struct {
	extension       uint16
	whole, arriving []Section
	version         uint8 // of arriving
	seen            time.Duration
}

func (t *subTables) find(extension uint16) *subTable {
	for _, sub := range t.all {
		if sub.extension == extension {
			return sub
		}
	}
	return nil
}

func (t *subTables) add(section Section, now time.Duration) {
	h := section.Header()
	if !section.Long() || !section.Current() || h.TableID != TableAIT || h.Number > h.Last {
		return
	}
	sub := t.find(h.Extension)
	if sub == nil {
		if len(t.all) == maxSubTables {
			return
		}
		sub = &subTable{extension: h.Extension}
		t.all = append(t.all, sub)
	}
	sub.seen = now
	if sub.version != h.Version || len(sub.arriving) != int(h.Last)+1 {
		sub.version, sub.arriving = h.Version, make([]Section, int(h.Last)+1)
	}
	if bytes.Equal(sub.arriving[h.Number], section) {
		return
	}
	sub.arriving[h.Number] = slices.Clone(section)
	if !slices.ContainsFunc(sub.arriving, func(s Section) bool { return s == nil }) {
		sub.whole = slices.Clone(sub.arriving)
		t.changes++
	}
}

// expire forgets the sub-tables that are no longer sent.
func (t *subTables) expire(now time.Duration) {
	before := len(t.all)
	t.all = slices.DeleteFunc(t.all, func(sub *subTable) bool { return now-sub.seen > subTableLifetime })
	t.changes += before - len(t.all)
}
