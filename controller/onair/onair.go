// Package onair lays out a station's carousel and divides its rate. It reads no
// clock and opens no socket, and is not safe for concurrent use.
//
// It is not a stable API, and may change in any release.
package onair

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"sync"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/tsmux"
)

const controlInterval = 450 * time.Millisecond

// Config is the part of the controller's configuration that shapes the broadcast.
type Config struct {
	Key          ed25519.PrivateKey
	Certificate  []byte
	Channel      uint8
	Bitrate      int64
	Parity       float64
	PID          tsmux.PID
	ComponentTag uint8
	CarouselID   uint32
	Agents       map[box.Platform]box.Blob
	Addresses    []string
	Anchor       []byte
	Offline      bool // the stream is recorded, and waits for each piece to load
	Televisions  bool // adds the copies that HbbTV sets read
}

// Images are the blobs of the instances' images.
type Images map[box.Digest]Blob

// Blob is one file of an image.
type Blob struct {
	carousel.Source
	Kind Kind
}

// Kind is what a blob is to its image.
type Kind uint8

// The kinds.
const (
	Plain Kind = iota // a whole program, or an archive of data
	Manifest
	Piece
)

// InMemory returns blobs that need no loading.
func InMemory(blobs ...box.Blob) Images {
	images := Images{}
	for _, blob := range blobs {
		images[blob.Digest] = Blob{Source: carousel.Source{Size: len(blob.Bytes), Load: func() ([]byte, error) { return blob.Bytes, nil }}}
	}
	return images
}

// Air keeps the control file, the images and the agents in the carousel.
type Air struct {
	config   Config
	versions []byte // from before a restart
	sender   *carousel.Sender
	images   Images
	signed   []byte
	p256     P256
	p256Key  func() (*ecdsa.PrivateKey, error)
	texts    map[box.Digest][]byte // the images as sets read them

	shares       map[string]float64
	series       []carousel.Series
	round        uint64                // counts the divisions of the rate
	firstAwaited map[box.Digest]uint64 // the round, for manifests and pieces; it outlasts their time on air
	leadEnds     time.Time
}

// New returns an empty air. Versions are what its predecessor last committed, if any.
func New(config Config, versions []byte) *Air {
	p256Key := sync.OnceValues(func() (*ecdsa.PrivateKey, error) { return p256KeyOf(config.Key) })
	return &Air{config: config, p256Key: p256Key, versions: versions, firstAwaited: map[box.Digest]uint64{}}
}

// Sender returns the carousel, which exists once an update is on air.
func (a *Air) Sender() *carousel.Sender { return a.sender }

// Signed returns the control file that is on air.
func (a *Air) Signed() []byte { return a.signed }

// P256 returns the control file that is on air, with its second signature.
func (a *Air) P256() P256 { return a.p256 }

// Update is a signed control file with its images, built but not on air. The caller
// commits its versions and then airs it. One that is dropped changes nothing.
type Update struct {
	air    *Air
	signed []byte
	p256   P256
	images Images
	texts  map[box.Digest][]byte
	// The first update is a new sender, and each later one a change to it.
	sender *carousel.Sender
	change *carousel.Update
}

// Prepare signs the control file and builds the carousel around it.
func (a *Air) Prepare(control *wire.Control, images Images) (*Update, error) {
	control.Addresses, control.Anchor, control.Agents = a.config.Addresses, a.config.Anchor, map[box.Platform]box.Digest{}
	var files []carousel.File
	for platform, agent := range a.config.Agents {
		control.Agents[platform] = agent.Digest
		files = append(files, carousel.File{Path: wire.AgentPath(platform), Data: agent.Bytes, Alone: true})
	}
	for digest, blob := range images {
		files = append(files, carousel.File{Path: wire.ImagePath(digest), Source: &blob.Source})
	}
	control.Channel, control.Certificate = a.config.Channel, a.config.Certificate
	signed := control.Sign(a.config.Key)
	files = append(files, carousel.File{Path: wire.ControlPath, Data: signed, Interval: controlInterval})

	u := &Update{air: a, signed: signed, images: images}
	var err error
	if u.p256, err = a.signP256(signed); err != nil {
		return nil, err
	}
	if a.config.Televisions {
		copies, err := u.textFiles(control.Orders)
		if err != nil {
			return nil, err
		}
		files = append(files, copies...)
	}
	if a.sender == nil {
		u.sender, err = carousel.NewSender(a.carouselConfig(), files)
	} else {
		u.change, err = a.sender.Prepare(files)
	}
	if err != nil {
		return nil, err
	}
	return u, nil
}

// Versions returns the carousel's version numbers with this update, for [New] after a restart.
func (u *Update) Versions() []byte {
	if u.change == nil {
		return u.sender.State()
	}
	return u.change.State()
}

// Air puts the update on air. It fails only if another has been aired since it was prepared.
func (u *Update) Air() error {
	a := u.air
	switch {
	case u.change != nil:
		if _, err := u.change.Air(); err != nil {
			return err
		}
	case a.sender != nil:
		return carousel.ErrStaleUpdate
	default:
		a.sender = u.sender
	}
	a.signed, a.p256, a.images, a.texts, a.shares = u.signed, u.p256, u.images, u.texts, nil
	return nil
}

func (a *Air) carouselConfig() carousel.Config {
	config := carousel.Config{
		Bitrate:      a.config.Bitrate,
		Parity:       a.config.Parity,
		ComponentTag: a.config.ComponentTag,
		CarouselID:   a.config.CarouselID,
		State:        a.versions,
		Offline:      a.config.Offline,
	}
	if a.config.PID != 0 {
		config.PlaceAt(a.config.PID)
	}
	if len(a.config.Agents) > 0 {
		config.Applications = []carousel.Application{{Name: wire.AgentName, Entry: wire.AgentDir}}
	}
	return config
}

// Service returns a complete transport stream around the carousel.
func (a *Air) Service() (*tsmux.Mux, error) {
	return carousel.NewService(a.sender, ServiceConfig())
}

// ServiceConfig describes a station's own transport stream.
func ServiceConfig() carousel.ServiceConfig {
	return carousel.ServiceConfig{ServiceName: "OddCI", ProviderName: "OddCI", NetworkName: "OddCI"}
}
