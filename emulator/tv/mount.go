package tv

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/tsmux"
)

const (
	maxCarouselSize = 512 << 20
	// A carousel announces itself every few seconds. One that has not by now counts as absent, so that the next transport is tried.
	mountTimeout = 30 * time.Second
)

// errNotYet means that a read has to wait for the stream.
var errNotYet = errors.New("it has not arrived")

// mount is a carousel of the selected service, with the files that have arrived.
type mount struct {
	receiver *carousel.Receiver
	now      func() time.Duration
	since    time.Duration
	files    map[string]receivedFile
	listing  []carousel.Entry // nil if a section has come since it was made
}

type receivedFile struct {
	data   []byte
	at     time.Duration
	copies int // versions with different content
}

// object is what a path in a carousel names.
type object struct {
	carousel.Entry
	// data is a file's content or, as HbbTV has it, the names in a directory or a StreamEvent object, joined by commas.
	data []byte
}

func newMount(pid tsmux.PID, now func() time.Duration) *mount {
	m := &mount{now: now, since: now(), files: map[string]receivedFile{}}
	m.receiver = carousel.NewReceiver(carousel.ReceiverConfig{
		PID: pid, MaxSize: maxCarouselSize,
		OnRemove: func(name string) { delete(m.files, name) },
		OnFile: func(name string, data []byte) {
			if old, known := m.files[name]; !known || !slices.Equal(old.data, data) {
				m.files[name] = receivedFile{data, now(), old.copies + 1}
			}
		},
	})
	return m
}

func (m *mount) feed(pid tsmux.PID, section tsmux.Section) {
	m.listing = nil
	m.receiver.FeedSection(cmp.Or(pid, tsmux.PIDNull), section) // a PMT's own PID does not matter
}

func (m *mount) end() {
	m.listing = nil
	m.receiver.End()
}

func (m *mount) entries() []carousel.Entry {
	if m.listing == nil {
		m.listing = m.receiver.Listing().Entries
	}
	return m.listing
}

func (m *mount) entry(name string) (carousel.Entry, bool) {
	entries := m.entries()
	i, found := slices.BinarySearchFunc(entries, name, func(e carousel.Entry, name string) int { return strings.Compare(e.Path, name) })
	if !found {
		return carousel.Entry{}, false
	}
	return entries[i], true
}

// read returns the version of an object that is on air. Once a new one is announced, the old one is not given out.
func (m *mount) read(name string) (object, error) {
	e, listed := m.entry(name)
	switch {
	case !listed || name == "" && e.Module < 0:
		return object{}, m.whyUnlisted(name)
	case e.Missing != "" && e.Module < 0:
		return object{}, errors.New(e.Missing)
	case e.Missing != "":
		return object{}, errNotYet
	case e.Kind == carousel.KindFile:
		return object{e, m.files[name].data}, nil
	case e.Kind == carousel.KindLink:
		return object{}, fmt.Errorf("/%s is a link into another carousel, which the set does not follow", name)
	}
	var names []string
	for _, event := range e.Events {
		names = append(names, event.Name)
	}
	for _, child := range m.entries() {
		if child.Path != "" && parentOf(child.Path) == name {
			names = append(names, path.Base(child.Path))
		}
	}
	return object{e, []byte(strings.Join(names, ","))}, nil
}

// whyUnlisted tells a name that is absent from one whose directory is still to come.
func (m *mount) whyUnlisted(name string) error {
	above := name
	e, listed := m.entry(above)
	for !listed && above != "" {
		above = parentOf(above)
		e, listed = m.entry(above)
	}
	announced := listed && e.Module >= 0
	switch {
	case !announced && above == "" && m.now()-m.since > mountTimeout:
		return fmt.Errorf("the carousel has not been announced in %v", mountTimeout)
	case !listed || e.Kind == carousel.KindDirectory && e.Missing != "":
		return errNotYet
	}
	return fmt.Errorf("the carousel has no /%s", name)
}

func parentOf(name string) string { return name[:max(0, strings.LastIndexByte(name, '/'))] }

func (m *mount) eventName(tag uint8, id uint16) string {
	for _, e := range m.entries() {
		for _, event := range e.Events {
			if event.ID == id && uint8(e.EventTag) == tag {
				return event.Name
			}
		}
	}
	return ""
}
