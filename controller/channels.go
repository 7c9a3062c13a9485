package controller

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/internal/wire"
)

// MainChannel is the name of a station's first channel.
const MainChannel = "main"

// Channel is a multiplex that carries the station's files at a rate of its own.
type Channel struct {
	Name    string `json:"name"`
	Bitrate int64  `json:"bitrate"`
}

var channelName = regexp.MustCompile(`^[\pL\pN][\pL\pN ._+-]{0,39}$`)

// CheckChannels refuses further channels that a station cannot air.
func CheckChannels(further []Channel) error {
	if len(further) >= wire.MaxChannels {
		return fmt.Errorf("a station airs on at most %d channels", wire.MaxChannels)
	}
	for i, channel := range further {
		if !channelName.MatchString(channel.Name) {
			return fmt.Errorf("%.60q is no name for a channel: give up to 40 letters, digits, spaces and . _ + -", channel.Name)
		}
		if channel.Name == MainChannel || slices.ContainsFunc(further[:i], func(other Channel) bool { return other.Name == channel.Name }) {
			return fmt.Errorf("two channels are called %s: rename one", channel.Name)
		}
		if err := CheckBitrate(channel.Bitrate); err != nil {
			return fmt.Errorf("%s: %w", channel.Name, err)
		}
	}
	return nil
}

// ChannelCarousel is [Controller.Carousel] for any channel. The main one is 0, and those of [Config.Channels] follow.
func (c *Controller) ChannelCarousel(i int) *carousel.Sender { return c.airs[i].Sender() }

// ChannelStatus is a channel, and the boxes that last heard the station on it.
type ChannelStatus struct {
	Channel
	Boxes    int  `json:"boxes"`
	NoSignal int  `json:"no_signal"` // those of them that no longer hear it
	Dark     bool `json:"dark"`      // most of them
}

// Channels describes them all, the main one first.
func (c *Controller) Channels() []ChannelStatus {
	heard := c.publisher.Lock().Centre.Totals().Channels
	c.publisher.Unlock()
	var all []ChannelStatus
	for i, channel := range c.config.channels() {
		var count census.Channel
		if i < len(heard) {
			count = heard[i]
		}
		all = append(all, ChannelStatus{channel, count.Boxes, count.NoSignal, 2*count.NoSignal > count.Boxes})
	}
	return all
}

func (c *Controller) logChannels(dark map[string]bool) {
	for _, channel := range c.Channels() {
		log := c.config.Log.With().Str("channel", channel.Name).Int("boxes", channel.Boxes).Logger()
		if channel.Dark && !dark[channel.Name] {
			log.Error().Msg("a channel has gone dark: most of its boxes report, but no longer hear it. Check its output, multiplexer and transmitter")
		} else if !channel.Dark && dark[channel.Name] {
			log.Info().Msg("a channel is no longer dark")
		}
		dark[channel.Name] = channel.Dark
	}
}
