package station

import (
	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/playout"
	"github.com/oddci/oddci/controller/onair"
)

// CarouselName is what [Station.Plan] calls the station's carousel.
const CarouselName = "oddci"

// Plan returns the station's broadcast as a service of its own, for a playout engine. Applications
// that are added to it stand beside the agent's entry, and may load from [CarouselName].
// Channel 0 is the main one.
func (s *Station) Plan(channel int) playout.Plan {
	return playout.Plan{
		Services:  []carousel.ServiceConfig{onair.ServiceConfig()},
		Carousels: []playout.Carousel{{Name: CarouselName, Sender: s.Controller.ChannelCarousel(channel)}},
	}
}
